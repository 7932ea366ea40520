#include "runtime/base/log.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

Test(text, drops_what_does_not_fit) {
    char bytes[6];
    struct text text = TEXT_IN(bytes);
    text_add(&text, "abc");
    text_add_number(&text, 1234);
    text_add_escaped(&text, "\n", 1);
    cr_assert(!strcmp(bytes, "abc12") && text.length == 5);
}

Test(text, numbers_agree_with_printf_and_read_back) {
    for (int i = 0; i < 1000; i++) {
        uint64_t back, number = i ? random_below(UINT64_MAX) >> i % 64 : UINT64_MAX;
        char ours[24], theirs[24];
        struct text text = TEXT_IN(ours);
        text_add_number(&text, number);
        snprintf(theirs, sizeof theirs, "%lu", number);
        cr_assert_str_eq(ours, theirs);
        cr_assert(string_parse_number(ours, &back) == ours + text.length && back == number);
    }
}

Test(text, a_number_needs_a_digit_and_must_fit) {
    uint64_t number;
    cr_assert_null(string_parse_number("", &number));
    cr_assert_null(string_parse_number("-1", &number));
    cr_assert_null(string_parse_number("18446744073709551616", &number));
    cr_assert_null(string_parse_number("99999999999999999999", &number));
}

Test(text, escapes_all_but_printable_ascii) {
    char bytes[40];
    struct text text = TEXT_IN(bytes);
    text_add_escaped(&text, "\0\x1f ~\x7f\xff", 6);
    cr_assert_str_eq(bytes, "\\x00\\x1f ~\\x7f\\xff");
}

Test(text, finds_what_follows_a_prefix) {
    cr_assert_str_eq(string_skip_prefix("/proc/1", "/proc/"), "1");
    cr_assert_null(string_skip_prefix("/pro", "/proc/"));
}

Test(text, finds_what_follows_the_last_mark) {
    cr_assert_str_eq(string_after_last("7 (a) b) R", ')'), " R");
    cr_assert_str_eq(string_after_last("fd/", '/'), "");
    cr_assert_str_eq(string_after_last("12", '/'), "12");
}

Test(text, a_message_is_one_line_however_long) {
    char part[1000];
    snprintf(part, sizeof part, "%0999d", 0);
    capture_stderr();
    log_message(part, part);
    cr_assert(is_one_message(get_captured_stderr()));
}

Test(text, the_loss_of_the_gain_is_told_once) {
    capture_stderr();
    log_using_kernel_threads("first");
    log_using_kernel_threads("second");
    const char *said = get_captured_stderr();
    cr_assert_str_eq(said, "vtshim: using kernel threads: first\n");
}
