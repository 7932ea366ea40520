// When only the caller accepts a signal, a call that generates or unblocks it returns after the
// handler has run. A thread that signals its own process does not sleep for that.
#include "harness.h"
#include <mqueue.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

constexpr int ROUND_COUNT = 20;
constexpr int HIGH_FD = 300;
static const int tested_signals[] = {SIGWINCH, 40};
static int handled_count, early_pipe[2], terminal_fd;

static void count_signal(int number) { ADD(handled_count, 1); }

static void send_by_kill(int number) { CHECK_EQ(kill(getpid(), number), 0); }
static void send_to_group(int number) { CHECK_EQ(kill(0, number), 0); }
static void send_by_sigqueue(int number) {
    CHECK_EQ(sigqueue(getpid(), number, (union sigval){}), 0);
}

static void send_by_pidfd(int number) {
    int fd = (int)syscall(SYS_pidfd_open, getpid(), 0);
    CHECK_EQ(syscall(SYS_pidfd_send_signal, fd, number, nullptr, 0), 0);
    close(fd);
}

static void unblock_own_signal(int number) {
    mask_signal(SIG_BLOCK, number);
    send_by_kill(number);
    mask_signal(SIG_UNBLOCK, number);
}

static void suspend_for_own_signal(int number) {
    sigset_t unblocked;
    CHECK_EQ(pthread_sigmask(SIG_BLOCK, nullptr, &unblocked), 0);
    mask_signal(SIG_BLOCK, number);
    send_by_sigqueue(number);
    CHECK_ERRNO(ppoll(nullptr, 0, &(struct timespec){}, &unblocked), EINTR);
    mask_signal(SIG_UNBLOCK, number);
}

static void notify_by_message_queue(int number) {
    char name[32];
    snprintf(name, sizeof name, "/vtshim-%d", getpid());
    mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600,
                          &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 1});
    CHECK(queue >= 0 && !mq_unlink(name));
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    CHECK_EQ(mq_notify(queue, &event), 0);
    CHECK_EQ(mq_send(queue, "x", 1, 0), 0);
    CHECK_EQ(LOAD(handled_count), 1);
    mq_close(queue);
}

static void open_asynchronous_pipe(int fds[2], int number) {
    CHECK(!pipe(fds) && !fcntl(fds[0], F_SETOWN, getpid()) && !fcntl(fds[0], F_SETSIG, number) &&
          !fcntl(fds[0], F_SETFL, O_ASYNC));
}

static void write_to_asynchronous_pipe(int number) {
    int fds[2];
    open_asynchronous_pipe(fds, number);
    write_byte(fds[1], 'x');
    CHECK_EQ(LOAD(handled_count), 1);
    CHECK(!close(fds[0]) && !close(fds[1]));
}

static void close_asynchronous_pipe(int number) {
    int fds[2];
    open_asynchronous_pipe(fds, number);
    CHECK_EQ(close(fds[1]), 0);
    CHECK_EQ(LOAD(handled_count), 1);
    CHECK_EQ(close(fds[0]), 0);
}

static void write_to_early_pipe(int number) { write_byte(early_pipe[1], 'x'); }

static void resize_terminal(int number) {
    static struct winsize size;
    size.ws_row++;
    CHECK_EQ(ioctl(terminal_fd, TIOCSWINSZ, &size), 0);
}

static void check_call(const char *name, void (*generate)(int), int number) {
    mask_signal(SIG_UNBLOCK, number);
    for (int round = 0; round < ROUND_COUNT; round++) {
        generate(number);
        CHECK(LOAD(handled_count) == 1, "%s, signal %d, round %d", name, number, round);
        STORE(handled_count, 0);
    }
    mask_signal(SIG_BLOCK, number);
}
#define CHECK_CALL(function, number) check_call(#function, function, number)

static long count_voluntary_switches(void) {
    struct rusage usage;
    CHECK_EQ(getrusage(RUSAGE_THREAD, &usage), 0);
    return usage.ru_nvcsw;
}

static void check_sender_does_not_sleep(int number) {
    constexpr int REPEAT_COUNT = 25;
    long start_count = count_voluntary_switches();
    for (int i = 0; i < REPEAT_COUNT; i++) {
        CHECK_CALL(send_by_kill, number);
        CHECK_CALL(unblock_own_signal, number);
    }
    long switch_count = count_voluntary_switches() - start_count;
    CHECK(switch_count < REPEAT_COUNT * ROUND_COUNT, "%ld context switches", switch_count);
}

static void check_all_calls(int index) {
    CHECK_CALL(write_to_early_pipe, SIGIO);
    CHECK_CALL(resize_terminal, SIGWINCH);
    for (int i = 0; i < ARRAY_SIZE(tested_signals); i++) {
        int number = tested_signals[i];
        check_sender_does_not_sleep(number);
        CHECK_CALL(send_to_group, number);
        CHECK_CALL(send_by_sigqueue, number);
        CHECK_CALL(send_by_pidfd, number);
        CHECK_CALL(suspend_for_own_signal, number);
        CHECK_CALL(notify_by_message_queue, number);
        CHECK_CALL(write_to_asynchronous_pipe, number);
        CHECK_CALL(close_asynchronous_pipe, number);
    }
}

static void install_blocked_handler(int number) {
    set_signal_handler(number, count_signal, 0);
    mask_signal(SIG_BLOCK, number);
}

static void do_nothing(int index) {}

static void run_in_new_session(void) {
    int master_fd;
    CHECK(setsid() > 0 && !openpty(&master_fd, &terminal_fd, nullptr, nullptr, nullptr));
    CHECK_EQ(ioctl(terminal_fd, TIOCSCTTY, 0), 0);
    set_signal_handler(SIGHUP, SIG_IGN, 0);
    open_asynchronous_pipe(early_pipe, 0);
    CHECK(dup2(early_pipe[0], HIGH_FD) == HIGH_FD && !close(early_pipe[0]));
    run_in_thread(
        do_nothing); // the descriptor's owner precedes the first thread, and its handler follows
    install_blocked_handler(SIGIO);
    for (int i = 0; i < ARRAY_SIZE(tested_signals); i++)
        install_blocked_handler(tested_signals[i]);
    run_in_thread(check_all_calls);
    check_all_calls(0);
}

int main(void) { CHECK_EQ(reap_child(start_child(run_in_new_session)), 0); }
