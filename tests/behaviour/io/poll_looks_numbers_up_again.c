// poll and select wait on the files that their numbers had at entry, and keep them open, but each
// pass reports on whatever a number refers to then. They never report the events of a closed file
// for the file that reuses its number.
//
// prints: using kernel threads: .*seccomp
#include "support/close_matrix.h"
#include <sys/select.h>

enum multiplexer { POLL, PPOLL, SELECT, PSELECT, MULTIPLEXER_COUNT };

// What happens after the close. In each case the closed file becomes readable.
enum sequence {
    NEW_FILE_READY, // the new file is readable by then
    NEW_FILE_IDLE,  // it is not, and the call goes on until a second descriptor is readable
    SEQUENCE_COUNT
};

enum { FIRST_READY = 1, SECOND_READY = 2, FIRST_INVALID = 4 };

static struct test_case {
    int first[2], second[2], new_peer;
    int result; // the flags above, or a negative errno
} cases[MULTIPLEXER_COUNT * SEQUENCE_COUNT];

static const struct timespec one_hour = {3600, 0};

static int call_poll(const struct test_case *test, bool use_ppoll) {
    struct pollfd queries[] = {{test->first[0], POLLIN, 0}, {test->second[0], POLLIN, 0}};
    if ((use_ppoll ? ppoll(queries, 2, &one_hour, &(sigset_t){}) : poll(queries, 2, -1)) < 0)
        return -errno;
    return (queries[0].revents & POLLIN ? FIRST_READY : 0) |
           (queries[0].revents & ~POLLIN ? FIRST_INVALID : 0) |
           (queries[1].revents ? SECOND_READY : 0);
}

static int call_select(const struct test_case *test, bool use_pselect) {
    fd_set set;
    FD_ZERO(&set);
    FD_SET(test->first[0], &set);
    FD_SET(test->second[0], &set);
    if ((use_pselect ? pselect(FD_SETSIZE, &set, nullptr, nullptr, &one_hour, &(sigset_t){})
                     : select(FD_SETSIZE, &set, nullptr, nullptr, nullptr)) < 0)
        return -errno;
    return (FD_ISSET(test->first[0], &set) ? FIRST_READY : 0) |
           (FD_ISSET(test->second[0], &set) ? SECOND_READY : 0);
}

static void wait_for_input(int index) {
    enum multiplexer multiplexer = index / SEQUENCE_COUNT;
    announce_blocking();
    cases[index].result = multiplexer < SELECT ? call_poll(&cases[index], multiplexer == PPOLL)
                                               : call_select(&cases[index], multiplexer == PSELECT);
}

static void close_descriptor(int index) {
    cases[index].new_peer = close_and_reuse(cases[index].first[0]);
}

static int get_expected_result(int index) {
    if (!variant.reuses_number) // the pass that follows a signal finds the closed number too
        return index / SEQUENCE_COUNT < SELECT ? FIRST_INVALID : FIRST_READY;
    if (variant.runs_handler)
        return -EINTR;
    return index % SEQUENCE_COUNT == NEW_FILE_READY ? FIRST_READY : SECOND_READY;
}

static void test_multiplexers(void) {
    static const char *const names[] = {"poll", "ppoll", "select", "pselect"};
    for (int i = 0; i < ARRAY_SIZE(cases); i++) {
        open_unix_pair(cases[i].first);
        open_unix_pair(cases[i].second);
    }
    thread_group callers = start_threads(ARRAY_SIZE(cases), wait_for_input);
    close_under_blocked_calls(callers, close_descriptor);
    for (int i = 0; i < ARRAY_SIZE(cases) && !variant.runs_handler; i++) {
        if (variant.reuses_number && i % SEQUENCE_COUNT == NEW_FILE_READY)
            write_byte(cases[i].new_peer, 'n');
        CHECK(write(cases[i].first[1], "o", 1) == 1, "%s: %s released its file", variant.name,
              names[i / SEQUENCE_COUNT]);
    }
    sleep_ms(20);
    for (int i = NEW_FILE_IDLE; i < ARRAY_SIZE(cases) && variant.reuses_number; i += SEQUENCE_COUNT)
        write_byte(cases[i].second[1], 's');
    join_threads(callers);
    for (int i = 0; i < ARRAY_SIZE(cases); i++) {
        CHECK(cases[i].result == get_expected_result(i), "%s: %s, sequence %d: got %d, expected %d",
              variant.name, names[i / SEQUENCE_COUNT], i % SEQUENCE_COUNT, cases[i].result,
              get_expected_result(i));
        wait_for_hangup(cases[i].first[1], variant.name);
    }
}

int main(void) { run_close_matrix(test_multiplexers); }
