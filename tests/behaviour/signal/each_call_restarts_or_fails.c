// After a handler with SA_RESTART, only the calls that signal(7) lists restart; the rest fail with
// EINTR. Without SA_RESTART all fail. An ignored signal interrupts none.
#include "support/blocking_calls.h"

enum { CALL_COUNT = ARRAY_SIZE(blocking_calls) };
static int handled_count, returned[CALL_COUNT];

static void count_signal(int sig) { ADD(handled_count, 1); }

static void make_blocking_call(int i) {
    announce_blocking();
    CHECK(blocking_calls[i].block() == -1 && errno == EINTR, "in %s", blocking_calls[i].name);
    STORE(returned[i], 1);
}

static void signal_blocked_threads(thread_group group, int sig) {
    for (int i = 0; i < CALL_COUNT; i++)
        if (!LOAD(returned[i]))
            CHECK_EQ(pthread_kill(group.threads[i].id, sig), 0);
}

int main(void) {
    prepare_blocking_calls();
    set_signal_handler(SIGHUP, SIG_IGN, 0);
    set_signal_handler(SIGUSR1, count_signal, SA_RESTART);
    set_signal_handler(SIGUSR2, handle_signal_noop, 0);
    thread_group group = start_threads(CALL_COUNT, make_blocking_call);
    wait_until_blocked(CALL_COUNT);

    signal_blocked_threads(group, SIGHUP);
    signal_blocked_threads(group, SIGWINCH); // ignored by default
    wait_until_blocked(0);
    for (int i = 0; i < CALL_COUNT; i++)
        CHECK(!LOAD(returned[i]), "%s returned for an ignored signal", blocking_calls[i].name);

    signal_blocked_threads(group, SIGUSR1);
    WAIT_UNTIL(LOAD(handled_count) == CALL_COUNT);
    wait_until_blocked(0);
    for (int i = 0; i < CALL_COUNT; i++)
        WAIT_UNTIL(LOAD(returned[i]) == !(blocking_calls[i].traits & RESTARTS), "in %s",
                   blocking_calls[i].name);

    signal_blocked_threads(group, SIGUSR2);
    join_threads(group);
}
