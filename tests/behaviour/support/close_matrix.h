// Runs a test once for each combination of a close method, reuse of the number, and an event that
// occurs while the test's calls are blocked.
#pragma once
#include "close_methods.h"
#include "filters.h"

enum call_event {
    NO_EVENT,
    HANDLER_AFTER_CLOSE, // with SA_RESTART
    FALLBACK_BEFORE_CLOSE,
    FALLBACK_AFTER_CLOSE,
    HANDLER_AFTER_FALLBACK, // which comes before the close
    CALL_EVENT_COUNT
};

// The combination that this process runs.
static struct {
    enum close_method method;
    bool reuses_number;
    enum call_event event;
    bool runs_handler;

    char name[64];
} variant;

static int handler_count;

static inline void count_handler(int signal_number) { ADD(handler_count, 1); }

// Closes `fd`. If the variant reuses numbers, `fd` then refers to a new UNIX stream socket, and the
// result is its peer; otherwise the result is -1. No number below `fd` may be free.
static inline int close_and_reuse(int fd) {
    int pair[2] = {-1, -1};
    if (is_atomic_replacement(variant.method))
        open_unix_pair(pair);
    close_by_method(variant.method, fd, pair[0]);
    if (!is_atomic_replacement(variant.method) && variant.reuses_number) {
        open_unix_pair(pair);
        CHECK_EQ(pair[0], fd);
    }
    return pair[1];
}

// Waits until `callers` have blocked, calls close_descriptor(index) for each, and causes the event.
static inline void close_under_blocked_calls(thread_group callers, void (*close_descriptor)(int)) {
    wait_until_blocked(callers.count);
    if (variant.event == FALLBACK_BEFORE_CLOSE || variant.event == HANDLER_AFTER_FALLBACK)
        forbid_syscall_in_all_threads(SYS_reboot);
    for (int i = 0; i < callers.count; i++)
        close_descriptor(i);
    if (variant.event == FALLBACK_AFTER_CLOSE)
        forbid_syscall_in_all_threads(SYS_reboot);
    if (variant.runs_handler) {
        for (int i = 0; i < callers.count; i++)
            CHECK_EQ(pthread_kill(callers.threads[i].id, SIGUSR1), 0);
        WAIT_UNTIL(LOAD(handler_count) == callers.count, "%s: %d handlers ran", variant.name,
                   LOAD(handler_count));
    }
    sleep_ms(10); // lets a call that was wrongly woken or restarted reach the new file
}

// Whether the file whose peer is `peer_fd` loses its last reference within `timeout_ms`.
static inline bool has_hung_up(int peer_fd, int timeout_ms) {
    return poll(&(struct pollfd){peer_fd, POLLRDHUP, 0}, 1, timeout_ms) == 1;
}

static inline void wait_for_hangup(int peer_fd, const char *context) {
    CHECK(has_hung_up(peer_fd, HANG_TIMEOUT_MS), "%s: the closed file is still open", context);
}

// Runs `test` in one child process for each variant, concurrently.
static inline void run_close_matrix(void (*test)(void)) {
    static const char *const event_names[] = {"no event", "handler", "fallback before",
                                              "fallback after", "fallback and handler"};
    pid_t children[(CLOSE_METHOD_COUNT + 1) * CALL_EVENT_COUNT];
    closefrom(3);
    set_signal_handler(SIGPIPE, SIG_IGN, 0);
    set_signal_handler(SIGUSR1, count_handler, SA_RESTART);
    for (int i = 0; i < ARRAY_SIZE(children); i++) {
        int row = i / CALL_EVENT_COUNT; // the last row is close without reuse
        variant.reuses_number = row < CLOSE_METHOD_COUNT;
        variant.method = variant.reuses_number ? row : BY_CLOSE;
        variant.event = i % CALL_EVENT_COUNT;
        variant.runs_handler =
            variant.event == HANDLER_AFTER_CLOSE || variant.event == HANDLER_AFTER_FALLBACK;
        snprintf(variant.name, sizeof variant.name, "%s%s, %s", close_method_names[variant.method],
                 variant.reuses_number ? "" : " without reuse", event_names[variant.event]);
        children[i] = start_child(test);
    }
    int failure_count = 0;
    for (int i = 0; i < ARRAY_SIZE(children); i++)
        failure_count += reap_child(children[i]) != 0;
    CHECK(!failure_count, "%d of %d variants failed", failure_count, ARRAY_SIZE(children));
}
