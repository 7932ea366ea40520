// A call that was blocked before the program installed a seccomp filter is still in progress right
// afterwards: the filter does not apply to it, a signal interrupts it, and a close does not end it.
//
// prints: using kernel threads
#include "support/blocking_calls.h"
#include "support/filters.h"

enum { CALL_COUNT = ARRAY_SIZE(blocking_calls), READER_COUNT = 8 };
static int sockets[READER_COUNT][2];

static void block_until_interrupted(int i) {
    announce_blocking();
    CHECK(blocking_calls[i].block() == -1 && errno == EINTR, "%s", blocking_calls[i].name);
}

static void signal_all(thread_group group) {
    for (int i = group.count - 1; i >= 0; i--)
        CHECK_EQ(pthread_kill(group.threads[i].id, SIGUSR1), 0);
}

static void test_signal_after_filter(void) {
    prepare_blocking_calls();
    thread_group group = start_threads(CALL_COUNT, block_until_interrupted);
    wait_until_blocked(CALL_COUNT);
    forbid_syscall_in_all_threads(SYS_reboot);
    signal_all(group);
    join_threads(group);
}

static void read_once(int i) {
    announce_blocking();
    CHECK_EQ(read_byte(sockets[i][0]), 'x');
}

static void test_close_after_filter(void) {
    for (int i = 0; i < READER_COUNT; i++)
        open_unix_pair(sockets[i]);
    thread_group group = start_threads(READER_COUNT, read_once);
    wait_until_blocked(READER_COUNT);
    forbid_syscall_in_all_threads(SYS_read);
    for (int i = READER_COUNT - 1; i >= 0; i--)
        CHECK_EQ(close(sockets[i][0]), 0);
    for (int i = 0; i < READER_COUNT; i++)
        write_byte(sockets[i][1], 'x');
    join_threads(group);
}

static void wait_for_signal(int i) {
    mask_signal(SIG_UNBLOCK, SIGUSR1);
    announce_blocking();
    CHECK_ERRNO(pause(), EINTR);
}

// The parent of a vfork is suspended, so the fallback has to wait for it.
static void signal_from_vfork(int i) {
    pid_t parent = getpid();
    // NOLINTBEGIN: doing more than exec in the child is the point
    pid_t child = vfork();
    if (!child) {
        announce_blocking();
        sleep_ms(50);
        kill(parent, SIGUSR1);
        sleep_ms(50);
        _exit(0);
    }
    // NOLINTEND
    CHECK_EQ(reap_child(child), 0);
}

static void test_signal_during_fallback(void) {
    mask_signal(SIG_BLOCK, SIGUSR1);
    thread_group waiter = start_threads(1, wait_for_signal);
    wait_until_blocked(1);
    thread_group sender = start_threads(1, signal_from_vfork);
    WAIT_UNTIL(LOAD(blocking_count));
    forbid_syscall_in_all_threads(SYS_reboot);
    join_threads(waiter);
    join_threads(sender);
}

int main(void) {
    set_signal_handler(SIGUSR1, handle_signal_noop, 0);
    CHECK_EQ(reap_child(start_child(test_signal_after_filter)), 0);
    CHECK_EQ(reap_child(start_child(test_close_after_filter)), 0);
    CHECK_EQ(reap_child(start_child(test_signal_during_fallback)), 0);
}
