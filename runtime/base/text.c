#include "runtime/base/text.h"

static void add_byte(struct text *text, char byte) {
    if (text->length + 1 >= text->capacity)
        return;
    text->bytes[text->length++] = byte;
    text->bytes[text->length] = 0;
}

void text_add(struct text *text, const char *string) {
    while (*string)
        add_byte(text, *string++);
}

void text_add_bytes(struct text *text, const char *bytes, size_t length) {
    if (text->length + 1 >= text->capacity)
        return;
    length = MIN(length, text->capacity - text->length - 1);
    char *to = text->bytes + text->length;
    size_t copied = 0;
    for (; length - copied >= sizeof(long); copied += sizeof(long))
        __builtin_memcpy(to + copied, bytes + copied, sizeof(long));
    for (; copied < length; copied++)
        to[copied] = bytes[copied];
    text->length += length;
    text->bytes[text->length] = 0;
}

void text_add_number(struct text *text, uint64_t number) {
    uint64_t digit_value = 1;
    while (number / digit_value >= 10)
        digit_value *= 10;
    for (; digit_value; digit_value /= 10)
        add_byte(text, (char)('0' + number / digit_value % 10));
}

void text_add_hex(struct text *text, uint64_t number, int digits) {
    while (digits--)
        add_byte(text, "0123456789abcdef"[number >> 4 * digits & 15]);
}

void text_add_task_directory(struct text *text, int tid, bool whole) {
    text_add(text, whole ? "/proc/" : "/proc/self/task/");
    text_add_number(text, tid);
}

void text_add_escaped(struct text *text, const char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = bytes[i];
        if (byte >= ' ' && byte <= '~') {
            add_byte(text, (char)byte);
        } else {
            text_add(text, "\\x");
            text_add_hex(text, byte, 2);
        }
    }
}

size_t string_length(const char *string) {
    size_t length = 0;
    while (string[length])
        length++;
    return length;
}

const char *string_skip_prefix(const char *string, const char *prefix) {
    while (*prefix)
        if (*string++ != *prefix++)
            return nullptr;
    return string;
}

const char *string_after_last(const char *string, char mark) {
    const char *at = string + string_length(string);
    while (at > string && at[-1] != mark)
        at--;
    return at;
}

bool string_equals(const char *string, const char *other) {
    const char *rest = string_skip_prefix(string, other);
    return rest && !*rest;
}

const char *string_parse_number(const char *string, uint64_t *number) {
    const char *at = string;
    for (*number = 0; *at >= '0' && *at <= '9'; at++)
        if (ckd_mul(number, *number, 10) || ckd_add(number, *number, *at - '0'))
            return nullptr;
    return at == string ? nullptr : at;
}
