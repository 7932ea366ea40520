#include "runtime/process/proc_format.h"

#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"
#include "runtime/sched/cpu_time.h"
#include "runtime/sched/registry.h"
#include "runtime/sched/scheduler.h"
#include "runtime/signal/process_queue.h"

constexpr nanos CLOCK_TICK = 10 * MILLISECOND;

/* The fields of stat, which count from 1. */
enum stat_field : int {
    STATE = 3,
    MINOR_FAULTS = 10,
    MAJOR_FAULTS = 12,
    USER_TIME = 14,
    SYSTEM_TIME,
    THREAD_COUNT = 20,
    START_TIME = 22,
    PENDING = 31,
    BLOCKED,
    IGNORED,
    CAUGHT,
    IS_WAITING,
    PROCESSOR = 39
};

size_t proc_format_thread_link(char link[THREAD_LINK_SIZE], int id) {
    struct text text = {link, THREAD_LINK_SIZE, 0};
    text_add_number(&text, process_id);
    text_add(&text, "/task/");
    text_add_number(&text, id);
    return text.length;
}

static bool is_on_cpu(const struct carrier *carrier) {
    clockid_t clock = clock_id_for_task(load_relaxed(&carrier->tid));
    nanos before = clock_read(clock);
    return clock_read(clock) != before;
}

/* A carrier that stays in a call loses its slot within milliseconds, which pins its thread. */
static bool is_blocked_in_kernel(const struct thread *thread) {
    const struct carrier *carrier = load_relaxed(&thread->sched.carrier);
    return load_relaxed(&thread->sched.state) == PINNED &&
           load_relaxed(&carrier->sched.kernel_call) && !is_on_cpu(carrier);
}

/* `proxy_state` is the kernel's letter for task `proxy_tid`, on which the thread may be running. */
static const char *get_state(const struct thread *thread, int proxy_tid, char proxy_state) {
    static const char running[] = "R (running)", sleeping[] = "S (sleeping)",
                      uninterruptible[] = "D (disk sleep)";
    unsigned state = load_relaxed(&thread->sched.state);
    if (!load_relaxed(&thread->alive))
        return "Z (zombie)";
    if (state != RUNNING && state != PINNED)
        return state == PARKED || state == PARKING ? sleeping : running;
    if (load_relaxed(&thread->sched.permit) == SLEEPING_FOR_PERMIT)
        return sleeping;
    if (load_relaxed(&thread->process.in_vfork))
        return uninterruptible;
    if (load_relaxed(&thread->fallback.joined))
        return running;
    const struct carrier *carrier = load_relaxed(&thread->sched.carrier);
    if (carrier->tid == proxy_tid && carrier != carrier_self() && thread->sched.binding)
        return proxy_state == 'S' ? sleeping : proxy_state == 'D' ? uninterruptible : running;
    return is_blocked_in_kernel(thread) ? sleeping : running;
}

/* Where the line, or the word, that starts at `at` ends. */
static const char *find_end(const char *at, char separator) {
    while (*at && *at != '\n' && *at != separator)
        at++;
    return at;
}

int proc_parse_task_id(const char *text) {
    uint64_t tid = 0;
    const char *line = text;
    if (string_skip_prefix(text, "Name:")) {
        while (*line && !string_skip_prefix(line, "\nPid:\t"))
            line++;
        line = *line ? line + sizeof "\nPid:" : line;
    }
    return string_parse_number(line, &tid) ? (int)tid : 0;
}

/* The name may hold a bracket too. */
static const char *skip_name(const char *stat) { return string_after_last(stat, ')'); }

/* What a text is made from. */
struct subject {
    const struct thread *thread;
    struct rusage usage;
    bool has_usage; /* or else the proxy task's figures are right */
    int proxy_tid;
    const char *state;
};

/*
 * One of the thread's counts, of which `original` is the proxy task's. If the thread is running on
 * that task, only its text tells others of the latest ones.
 */
static uint64_t get_count(const struct subject *subject, size_t offset, const char *original) {
    const struct carrier *carrier = load_relaxed(&subject->thread->sched.carrier);
    long count = *(const long *)((const char *)&subject->usage + offset);
    uint64_t proxy_count;
    if (thread_is_mounted(subject->thread) && carrier && carrier != carrier_self() &&
        carrier->tid == subject->proxy_tid && string_parse_number(original, &proxy_count))
        count += MAX((long)proxy_count -
                         *(const long *)((const char *)&carrier->sched.marks.counts + offset),
                     0);
    return count;
}
#define GET_COUNT(subject, field, original) \
    get_count(subject, offsetof(struct rusage, field), original)

static bool get_usage_field(int field, const struct subject *subject, const char *original,
                            uint64_t *value) {
    if (field == MINOR_FAULTS)
        *value = GET_COUNT(subject, ru_minflt, original);
    else if (field == MAJOR_FAULTS)
        *value = GET_COUNT(subject, ru_majflt, original);
    else if (field == USER_TIME)
        *value = nanos_from_timeval(subject->usage.ru_utime) / CLOCK_TICK;
    else if (field == SYSTEM_TIME)
        *value = nanos_from_timeval(subject->usage.ru_stime) / CLOCK_TICK;
    else if (field == IS_WAITING)
        *value = *subject->state != 'R';
    else
        return false;
    return true;
}

static uint64_t get_start_time(const struct thread *thread) {
    nanos boot_time = clock_read(CLOCK_BOOTTIME);
    return MAX(thread->process.started_at + MAX(boot_time - clock_now(), 0), 0) / CLOCK_TICK;
}

/* False for a field that the proxy task has right. */
static bool get_stat_field(int field, const struct subject *subject, const char *original,
                           uint64_t *value) {
    const struct thread *thread = subject->thread;
    const signal_set standard = SIGNAL_BIT(FIRST_QUEUED_SIGNAL) - 1;
    unsigned cpu = 0;
    if (field == THREAD_COUNT)
        *value = count_listed_threads();
    else if (field == START_TIME && thread != get_main_thread())
        *value = get_start_time(thread);
    else if (field == PENDING || field == BLOCKED)
        *value = standard & (field == PENDING ? thread->signal.pending : thread->signal.blocked);
    else if (field == IGNORED || field == CAUGHT)
        *value = standard & (field == IGNORED ? signals_get_ignored() : signals_get_handled());
    else if (field == PROCESSOR && thread == thread_self() && !kernel(getcpu, &cpu))
        *value = cpu;
    else
        return subject->has_usage && get_usage_field(field, subject, original, value);
    return true;
}

static void write_stat(struct text *text, struct subject *subject, const char *original) {
    const struct thread *thread = subject->thread;
    const char *at = skip_name(original);
    if (thread == get_main_thread()) {
        text_add_bytes(text, original, at - original);
    } else {
        text_add_number(text, thread->id);
        text_add(text, " (");
        text_add(text, thread->name);
        text_add(text, ")");
    }
    subject->state = get_state(thread, subject->proxy_tid, *at ? at[1] : 0);
    text_add(text, " ");
    text_add_bytes(text, subject->state, 1);
    at = *at ? find_end(at + 1, ' ') : at;
    const char *copied_to = at;
    for (int field = STATE + 1; *at == ' '; field++) {
        const char *word = at + 1;
        uint64_t value;
        at = find_end(word, ' ');
        if (get_stat_field(field, subject, word, &value)) {
            text_add_bytes(text, copied_to, word - copied_to);
            text_add_number(text, value);
            copied_to = at;
        }
    }
    text_add(text, copied_to);
}

static void add_escaped_name(struct text *text, const char *name) {
    for (; *name; name++)
        text_add(text, *name == '\n' ? "\\n" : *name == '\\' ? "\\\\" : (char[]){*name, 0});
}

static signal_set parse_signal_set(const char *digit) {
    signal_set signals = 0;
    for (; *digit >= '0'; digit++)
        signals = signals << 4 | (*digit <= '9' ? *digit - '0' : *digit - 'a' + 10);
    return signals;
}

/* The lines of status that describe the thread. The kernel has the first three right for main. */
enum status_line : int {
    LINE_NAME,
    LINE_ID,
    LINE_NAMESPACE_IDS,
    LINE_STATE,
    LINE_THREAD_COUNT,
    LINE_PENDING,
    LINE_SHARED_PENDING,
    LINE_BLOCKED,
    LINE_IGNORED,
    LINE_CAUGHT,
    LINE_VOLUNTARY_SWITCHES,
    LINE_FORCED_SWITCHES,
    LINE_OTHER
};

/* The first characters exclude most lines and keys. */
static enum status_line classify_line(const char *line, enum status_line first) {
    static const char keys[LINE_OTHER][sizeof "nonvoluntary_ctxt_switches:"] = {
        [LINE_NAME] = "Name:",
        [LINE_ID] = "Pid:",
        [LINE_NAMESPACE_IDS] = "NSpid:",
        [LINE_STATE] = "State:",
        [LINE_THREAD_COUNT] = "Threads:",
        [LINE_PENDING] = "SigPnd:",
        [LINE_SHARED_PENDING] = "ShdPnd:",
        [LINE_BLOCKED] = "SigBlk:",
        [LINE_IGNORED] = "SigIgn:",
        [LINE_CAUGHT] = "SigCgt:",
        [LINE_VOLUNTARY_SWITCHES] = "voluntary_ctxt_switches:",
        [LINE_FORCED_SWITCHES] = "nonvoluntary_ctxt_switches:"};
    if (*line != 'N' && *line != 'P' && *line != 'S' && *line != 'T' && *line < 'n')
        return LINE_OTHER;
    while (first < LINE_OTHER && (line[0] != keys[first][0] || line[1] != keys[first][1] ||
                                  !string_skip_prefix(line, keys[first])))
        first++;
    return first;
}

static signal_set get_signal_set(enum status_line line, const struct thread *thread,
                                 const char *original) {
    switch (line) {
    case LINE_PENDING:
        return thread->signal.pending | (parse_signal_set(original) & thread->signal.direct);
    case LINE_SHARED_PENDING:
        return parse_signal_set(original) | load_seq_cst(&process_signals.pending);
    case LINE_BLOCKED:
        return thread->signal.blocked;
    case LINE_IGNORED:
        return signals_get_ignored();
    default:
        return signals_get_handled();
    }
}

static void add_status_value(struct text *text, enum status_line line,
                             const struct subject *subject, const char *original) {
    constexpr int SET_DIGITS = 16;
    const struct thread *thread = subject->thread;
    if (line == LINE_NAME)
        add_escaped_name(text, thread->name);
    else if (line == LINE_ID || line == LINE_NAMESPACE_IDS)
        text_add_number(text, thread->id);
    else if (line == LINE_STATE)
        text_add(text, get_state(thread, subject->proxy_tid, *original));
    else if (line == LINE_THREAD_COUNT)
        text_add_number(text, count_listed_threads());
    else if (line == LINE_VOLUNTARY_SWITCHES)
        text_add_number(text, GET_COUNT(subject, ru_nvcsw, original));
    else if (line == LINE_FORCED_SWITCHES)
        text_add_number(text, GET_COUNT(subject, ru_nivcsw, original));
    else
        text_add_hex(text, get_signal_set(line, thread, original), SET_DIGITS);
}

/* Eight bytes at a time. A text is mostly lines that are copied as they are. */
static const char *find_line_end(const char *at, const char *limit) {
    constexpr uint64_t ONES = ~0UL / 255;
    for (uint64_t word; limit - at >= (long)sizeof word; at += sizeof word) {
        __builtin_memcpy(&word, at, sizeof word);
        word ^= ONES * '\n';
        uint64_t zero_bytes = (word - ONES) & ~word & ONES << 7;
        if (zero_bytes)
            return at + __builtin_ctzl(zero_bytes) / 8;
    }
    return find_end(at, '\n');
}

static void write_status(struct text *text, const struct subject *subject, const char *original,
                         const char *limit) {
    enum status_line first = subject->thread == get_main_thread() ? LINE_STATE : LINE_NAME;
    const char *copied_to = original;
    for (const char *start = original, *end; start < limit; start = end + 1) {
        end = find_line_end(start, limit);
        enum status_line line = classify_line(start, first);
        if (line == LINE_OTHER || (line >= LINE_VOLUNTARY_SWITCHES && !subject->has_usage))
            continue;
        /* The last value of the line. A name may hold a tab. */
        const char *value = line == LINE_NAME ? start + sizeof "Name:" : end;
        while (value > start && value[-1] != '\t')
            value--;
        text_add_bytes(text, copied_to, value - copied_to);
        add_status_value(text, line, subject, value);
        copied_to = end;
    }
    text_add_bytes(text, copied_to, limit - copied_to);
}

void thread_text_write(struct text *text, enum descriptor_kind kind, struct thread *locked,
                       const char *original, size_t length) {
    if (kind == KIND_THREAD_NAME) {
        text_add(text, locked == get_main_thread() ? original : locked->name);
        text_add(text, locked == get_main_thread() ? "" : "\n");
        return;
    }
    struct subject subject = {.thread = locked,
                              .has_usage = kind != KIND_PROCESS_STAT && locked->alive,
                              .proxy_tid = proc_parse_task_id(original)};
    if (kind == KIND_THREAD_STATUS) {
        cpu_counts_read(locked, &subject.usage);
        write_status(text, &subject, original, original + length);
        return;
    }
    if (subject.has_usage)
        cpu_usage_read(locked, &subject.usage);
    write_stat(text, &subject, original);
}
