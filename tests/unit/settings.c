#include "runtime/base/settings.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

/* Reads an environment, and returns the logged messages. */
#define reading(...) read_entries((char *[]){__VA_ARGS__, nullptr})
static const char *read_entries(char *const environment[]) {
    capture_stderr();
    settings_read(environment);
    return get_captured_stderr();
}

static const char *read_value(const char *name, const char *value) {
    char entry[100];
    snprintf(entry, sizeof entry, "VTSHIM_%s=%s", name, value);
    return reading(entry);
}

static void expect_accepted(const char *name, const int64_t *field, const char *value,
                            int64_t expected) {
    const char *said = read_value(name, value);
    cr_assert(!*said && *field == expected, "'%s' gave %ld %s", value, *field, said);
}

/* It names the setting in one line, and keeps the default. */
static void expect_rejected(const char *name, const int64_t *field, const char *const values[]) {
    reading("A=1");
    for (int64_t fallback = *field; *values; values++) {
        const char *said = read_value(name, *values);
        cr_assert(is_one_message(said) && strstr(said, name) && *field == fallback, "'%s'",
                  *values);
    }
}
#define REFUSES(name, field, ...) \
    expect_rejected(name, field, (const char *[]){__VA_ARGS__, nullptr})

Test(settings, start_from_the_defaults_and_ignore_other_variables) {
    reading("VTSHIM_CARRIERS=3", "VTSHIM_ONLY=a", "VTSHIM_PATCH=off", "VTSHIM_KEEPALIVE=1s");
    const char *said = reading("PATH=/bin", "VTSHIM=1", "VTSHIMS_CARRIERS=2", "", "=");
    cr_assert_str_empty(said);
    cr_assert(!settings.carriers && !settings.only[0] && settings.patch && !settings.disable);
    cr_assert(settings.keepalive == 10 * SECOND && settings.pin_threshold == 20 * MILLISECOND);
}

Test(settings, a_time_may_be_written_in_any_unit) {
    const char *const ways[] = {"20ms",    "0.02s",   ".02sec", "20.ms",
                                "20000us", "20000µs", "20 ms",  "20000000ns",
                                "20MS",    " 20ms\r", "020ms",  "0.0200000000000000000000009s"};
    for (size_t i = 0; i < ARRAY_LENGTH(ways); i++)
        expect_accepted("KEEPALIVE", &settings.keepalive, ways[i], 20 * MILLISECOND);
    expect_accepted("KEEPALIVE", &settings.keepalive, "1.5min", 90 * SECOND);
    expect_accepted("KEEPALIVE", &settings.keepalive, "2h", 7200 * SECOND);
    expect_accepted("KEEPALIVE", &settings.keepalive, "0", 0);
}

Test(settings, a_time_needs_a_number_and_a_unit_and_must_fit) {
    REFUSES("KEEPALIVE", &settings.keepalive, "20", "ms", ".s", "-1s", "1e3s", "1s1", "1,5s",
            "1.2.3s", "1 day", "9223372037s", "9223372036.9s", "18446744073709551616ns");
}

Test(settings, a_count_is_whole_positive_and_bounded) {
    expect_accepted("CARRIERS", &settings.carriers, "\t1 ", 1);
    expect_accepted("CARRIERS", &settings.carriers, "1024\r", MAX_SLOTS);
    REFUSES("CARRIERS", &settings.carriers, "0", "-1", "1025", "2.0", "2x", "0x2", "1 2",
            "4294967298", "18446744073709551618");
}

Test(settings, a_switch_takes_the_usual_words) {
    const char *const words[] = {"0", "1", "off", "ON", "No", "yes", "false", "True\r"};
    for (int i = 0; i < (int)ARRAY_LENGTH(words); i++)
        expect_accepted("PATCH", &settings.patch, words[i], i % 2);
    REFUSES("PATCH", &settings.patch, "2", "of", "offf", "on|off", "|");
}

Test(settings, a_choice_follows_its_enum) {
    expect_accepted("GUARDS", &settings.guards, "mprotect", GUARDS_MPROTECT);
    expect_accepted("TRACE_PINNED", &settings.trace_pinned, "Short", PIN_TRACE_SHORT);
    expect_accepted("TRACE_PINNED", &settings.trace_pinned, "full", PIN_TRACE_FULL);
    expect_accepted("FORMAT", &settings.format, "json", FORMAT_JSON);
    REFUSES("FORMAT", &settings.format, "xml", "1");
}

Test(settings, an_empty_value_is_an_unset_one) {
    expect_accepted("PATCH", &settings.patch, "", true);
    expect_accepted("PATCH", &settings.patch, " \r", true);
}

Test(settings, names_ignore_case) {
    const char *said = reading("vtshim_Carriers=3");
    cr_assert(!*said && settings.carriers == 3);
}

Test(settings, a_text_is_kept_whole_or_refused) {
    char entry[SETTING_TEXT_SIZE + 100];
    reading("VTSHIM_REPORT=/Tmp/a=b c\r");
    cr_assert_str_eq(settings.report, "/Tmp/a=b c");
    snprintf(entry, sizeof entry, "VTSHIM_REPORT=%0*d", SETTING_TEXT_SIZE - 1, 0);
    cr_assert(!*reading(entry) && strlen(settings.report) == SETTING_TEXT_SIZE - 1);
    snprintf(entry, sizeof entry, "VTSHIM_REPORT=%0*d", SETTING_TEXT_SIZE, 0);
    cr_assert(is_one_message(reading(entry)) && !settings.report[0]);
}

Test(settings, each_bad_entry_gets_a_line_and_spoils_no_other) {
    const char *said = reading("VTSHIM_CARRIER=2", "VTSHIM_CARRIERS=\e[2J\n", "VTSHIM_DISABLE=1");
    cr_assert_str_eq(
        said, "vtshim: ignoring VTSHIM_CARRIER=2: no such setting (VTSHIM_HELP=1 lists them)\n"
              "vtshim: ignoring VTSHIM_CARRIERS=\\x1b[2J\\x0a: expected a whole number "
              "from 1 to 1024\n");
    cr_assert(settings.disable);
}

Test(settings, the_help_has_whole_lines_and_names_only_real_settings) {
    char help[8192], entry[64];
    int count = 0;
    capture_stderr();
    settings_print_help();
    snprintf(help, sizeof help, "%s", get_captured_stderr());
    for (char *line = help; (line = strstr(line, "\n  VTSHIM_")); count++) {
        line += strlen("\n  ");
        cr_assert_eq(line[strcspn(line, "\n") - 1], ')');
        snprintf(entry, sizeof entry, "%.*s=", (int)strcspn(line, "="), line);
        cr_assert_not(*reading(entry), "%s", entry);
    }
    cr_assert_geq(count, 15);
}

Test(settings, only_compares_whole_base_names) {
    reading("A=1");
    cr_assert(settings_select_program("/bin/anything"));
    reading("VTSHIM_ONLY=stunnel, /usr/sbin/mariadbd");
    cr_assert(settings_select_program("/usr/bin/stunnel") && settings_select_program("mariadbd"));
    cr_assert_not(settings_select_program("stunnel4") || settings_select_program("/stunnel/sh"));
}
