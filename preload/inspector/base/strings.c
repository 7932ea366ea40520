#include "preload/inspector/base/strings.h"

#include <stdarg.h>
#include <wchar.h>
#include <wctype.h>

char *format_string(const char *format, ...) {
    char *string;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&string, format, arguments) < 0)
        exit_out_of_memory();
    va_end(arguments);
    return string;
}

/* Unicode's bidirectional embeddings, overrides and isolates, which reorder the text after them. */
static bool is_bidi_control(wchar_t c) {
    return (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

char *escape_string(const char *bytes, size_t max_length) {
    const char *end = bytes + strnlen(bytes, max_length);
    char *escaped = xcalloc(strlen("\\xNN") * (end - bytes) + 1, 1);
    for (char *cursor = escaped; bytes < end;) {
        wchar_t character;
        ssize_t length = (ssize_t)mbrtowc(&character, bytes, end - bytes, &(mbstate_t){});
        if (length > 0 && iswprint(character) && !is_bidi_control(character)) {
            cursor = mempcpy(cursor, bytes, length);
            bytes += length;
        } else {
            cursor += sprintf(cursor, "\\x%02x", (unsigned char)*bytes++);
        }
    }
    return escaped;
}
