#include "runtime/base/settings.h"

#include "runtime/base/kernel.h"
#include "runtime/base/log.h"

struct settings settings;

enum type { COUNT, DURATION, SWITCH, CHOICE, NAMES, PATH };

static const struct setting {
    const char *name;
    enum type type;
    void *value;
    const char *form; /* for a CHOICE, the words in the order of its enum */
    const char *meaning, *default_text;
    int64_t maximum; /* of a COUNT */
} table[] = {
    {"CARRIERS", COUNT, &settings.carriers, "N", "threads that run in parallel", "the usable CPUs",
     MAX_SLOTS},
    {"MAX_CARRIERS", COUNT, &settings.max_carriers, "N", "maximum carriers, spares included",
     "no cap", MAX_THREADS},
    {"MIN_RUNNABLE", COUNT, &settings.min_runnable, "N",
     "carriers kept running while others are pinned", "all", MAX_SLOTS},
    {"KEEPALIVE", DURATION, &settings.keepalive, "TIME", "how long a spare carrier idles", "10s",
     0},
    {"MAX_THREADS", COUNT, &settings.max_threads, "N", "threads beyond this fail with EAGAIN",
     "one for each 20 KiB of memory", MAX_THREADS},
    {"DISABLE", SWITCH, &settings.disable, "on|off", "leave the program on kernel threads", "off",
     0},
    {"ONLY", NAMES, settings.only, "NAME,...", "act only on programs with these names", "all", 0},
    {"PATCH", SWITCH, &settings.patch, "on|off", "redirect libc's system calls, for speed", "on",
     0},
    {"GUARDS", CHOICE, &settings.guards, "auto|mprotect", "how stack guards are made", "auto", 0},
    {"TRACE_PINNED", CHOICE, &settings.trace_pinned, "off|short|full", "print each long pin", "off",
     0},
    {"PIN_THRESHOLD", DURATION, &settings.pin_threshold, "TIME", "the shortest pin that counts",
     "20ms", 0},
    {"REPORT", PATH, settings.report, "PATH", "write a report at exit; %p is the pid; or stderr",
     "none", 0},
    {"FORMAT", CHOICE, &settings.format, "text|json", "of the report and of pin traces", "text", 0},
    {"TRACE", PATH, settings.trace, "PATH", "record events for Perfetto; %p is the pid", "none", 0},
    {"LOG", PATH, settings.log, "stderr|syslog|PATH", "where messages go", "stderr", 0},
    {"HELP", SWITCH, &settings.help, "on|off", "print this text", "off", 0},
};

static bool holds_text(const struct setting *setting) {
    return setting->type == NAMES || setting->type == PATH;
}

/* Part of a string. */
struct span {
    const char *start, *end;
};

static size_t get_span_length(struct span span) { return span.end - span.start; }
static struct span make_span(const char *string) {
    return (struct span){string, string + string_length(string)};
}

static bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }
static int to_lowercase(char byte) { return byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte; }

static struct span trim_spaces(struct span span) {
    while (span.start < span.end && is_space(*span.start))
        span.start++;
    while (span.start < span.end && is_space(span.end[-1]))
        span.end--;
    return span;
}

/* A container's file of variables keeps the quotes that a shell would remove. */
static struct span strip_quotes(struct span span) {
    bool quoted = get_span_length(span) >= 2 && (*span.start == '"' || *span.start == '\'') &&
                  span.end[-1] == *span.start;
    return quoted ? trim_spaces((struct span){span.start + 1, span.end - 1}) : span;
}

/* Takes what precedes the first separator off the front of *rest. */
static struct span split_field(struct span *rest, char separator) {
    struct span part = {rest->start, rest->start};
    while (part.end < rest->end && *part.end != separator)
        part.end++;
    rest->start = part.end + (part.end < rest->end);
    return trim_spaces(part);
}

static bool equals_ignoring_case(struct span a, struct span b) {
    if (get_span_length(a) != get_span_length(b))
        return false;
    for (size_t i = 0; i < get_span_length(a); i++)
        if (to_lowercase(a.start[i]) != to_lowercase(b.start[i]))
            return false;
    return true;
}

/* The position of `word` in a list like "a|b|c", or -1. */
static int find_word_index(const char *list, struct span word) {
    struct span rest = make_span(list);
    for (int position = 0; get_span_length(rest); position++)
        if (equals_ignoring_case(split_field(&rest, '|'), word))
            return position;
    return -1;
}

static int64_t parse_count(struct span text, int64_t maximum) {
    uint64_t count;
    bool fits =
        string_parse_number(text.start, &count) == text.end && count && count <= (uint64_t)maximum;
    return fits ? (int64_t)count : -1;
}

/* Zero if there is no such unit. */
static nanos parse_unit(struct span name) {
    static const struct {
        const char *names;
        nanos length;
    } units[] = {{"ns", 1},         {"us|µs", MICROSECOND}, {"ms", MILLISECOND},
                 {"s|sec", SECOND}, {"m|min", 60 * SECOND}, {"h", 3600 * SECOND}};
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++)
        if (find_word_index(units[i].names, name) >= 0)
            return units[i].length;
    return 0;
}

static nanos parse_duration(struct span text) {
    uint64_t count = 0;
    const char *point = *text.start == '.' ? text.start : string_parse_number(text.start, &count);
    if (!point)
        return -1;
    const char *fraction = point + (*point == '.');
    const char *end = fraction;
    while (*end >= '0' && *end <= '9')
        end++;
    if (point == text.start && end == fraction)
        return -1;
    if (end == text.end && end == point && !count)
        return 0; /* only zero needs no unit */

    nanos unit = parse_unit(trim_spaces((struct span){end, text.end}));
    if (!unit || count >= (uint64_t)(NEVER / unit))
        return -1;
    nanos total = (nanos)count * unit;
    for (nanos digit_value = unit / 10; fraction < end; digit_value /= 10)
        total += (*fraction++ - '0') * digit_value;
    return total;
}

static bool assign_text(char *value, struct span text) {
    if (get_span_length(text) >= SETTING_TEXT_SIZE)
        return false;
    __builtin_memcpy(value, text.start, get_span_length(text));
    value[get_span_length(text)] = 0;
    return true;
}

/* Standard output is the program's, and whoever asks for it does not want a file of that name. */
static bool assign_path(char *value, struct span text) {
    if (find_word_index("-|stdout|/dev/stdout", text) >= 0)
        return false;
    if (value == settings.log && equals_ignoring_case(text, make_span("syslog")))
        return assign_text(value, make_span("syslog"));
    return assign_text(value, find_word_index("stderr|/dev/stderr", text) >= 0 ? make_span("stderr")
                                                                               : text);
}

static bool assign_value(const struct setting *setting, struct span text) {
    int64_t value = -1;
    switch (setting->type) {
    case NAMES:
        return assign_text(setting->value, text);
    case PATH:
        return assign_path(setting->value, text);
    case COUNT:
        value = parse_count(text, setting->maximum);
        break;
    case DURATION:
        value = parse_duration(text);
        break;
    case SWITCH:
        value = find_word_index("0|1|off|on|no|yes|false|true", text);
        value = value < 0 ? value : value % 2;
        break;
    case CHOICE:
        value = find_word_index(setting->form, text);
        break;
    }
    if (value >= 0)
        *(int64_t *)setting->value = value;
    return value >= 0;
}

static void add_expectation(struct text *line, const struct setting *setting) {
    if (setting->type == COUNT) {
        text_add(line, "a whole number from 1 to ");
        text_add_number(line, setting->maximum);
    } else if (holds_text(setting)) {
        text_add(line, setting->type == PATH ? "stderr or a file's name" : "names");
        text_add(line, ", in fewer bytes than ");
        text_add_number(line, SETTING_TEXT_SIZE);
    } else {
        text_add(line, setting->type == DURATION ? "a time with a unit, like 20ms" : setting->form);
    }
}

static void log_invalid_entry(const char *entry, const struct setting *setting) {
    constexpr int MAX_SHOWN_BYTES = 48;
    char bytes[300];
    struct text line = TEXT_IN(bytes);
    text_add_escaped(&line, entry, MIN(string_length(entry), MAX_SHOWN_BYTES));
    if (setting) {
        text_add(&line, ": expected ");
        add_expectation(&line, setting);
    } else {
        text_add(&line, ": no such setting (VTSHIM_HELP=1 lists them)");
    }
    log_message("ignoring ", bytes);
}

static void read_entry(const char *entry, bool logs_errors) {
    struct span value = make_span(entry);
    if (!equals_ignoring_case(split_field(&value, '_'), make_span("VTSHIM")) ||
        !get_span_length(value))
        return;
    struct span name = split_field(&value, '=');
    value = strip_quotes(trim_spaces(value));
    for (const struct setting *setting = table; setting < table + ARRAY_LENGTH(table); setting++) {
        if (!equals_ignoring_case(name, make_span(setting->name)))
            continue;
        /* An empty value is an unset one. */
        if (get_span_length(value) && !assign_value(setting, value) && logs_errors)
            log_invalid_entry(entry, setting);
        return;
    }
    if (logs_errors)
        log_invalid_entry(entry, nullptr);
}

void settings_read(char *const environment[]) {
    for (const struct setting *setting = table; setting < table + ARRAY_LENGTH(table); setting++) {
        if (holds_text(setting))
            *(char *)setting->value = 0;
        else if (!assign_value(setting, make_span(setting->default_text)))
            *(int64_t *)setting->value = 0;
    }
    /* Two passes, because VTSHIM_LOG may follow an invalid entry. */
    for (char *const *entry = environment; *entry; entry++)
        read_entry(*entry, false);
    log_set_destination(settings.log, 0);
    for (char *const *entry = environment; *entry; entry++)
        read_entry(*entry, true);
}

nanos settings_parse_duration(const char *text) {
    return parse_duration(trim_spaces(make_span(text)));
}

void settings_print_help(void) {
    constexpr int MEANING_COLUMN = 38;
    static const char title[] =
        "vtshim: settings, from the environment; a TIME has a unit, as in 20ms or 0.02s\n";
    kernel(write, 2, title, sizeof title - 1);
    for (const struct setting *setting = table; setting < table + ARRAY_LENGTH(table); setting++) {
        char bytes[200];
        struct text line = TEXT_IN(bytes);
        text_add(&line, "  VTSHIM_");
        text_add(&line, setting->name);
        text_add(&line, "=");
        text_add(&line, setting->form);
        while (line.length < MEANING_COLUMN)
            text_add(&line, " ");
        text_add(&line, setting->meaning);
        text_add(&line, " (default: ");
        text_add(&line, setting->default_text);
        text_add(&line, ")\n");
        kernel(write, 2, bytes, line.length);
    }
}

static struct span get_base_name(struct span path) {
    struct span name = {path.end, path.end};
    while (name.start > path.start && name.start[-1] != '/')
        name.start--;
    return name;
}

bool settings_select_program(const char *path) {
    struct span rest = make_span(settings.only);
    while (get_span_length(rest))
        if (equals_ignoring_case(get_base_name(split_field(&rest, ',')),
                                 get_base_name(make_span(path))))
            return true;
    return !settings.only[0];
}
