// A signalfd yields the process's signals and those of the thread that uses it, never another
// thread's, through read, poll and epoll.
#include "harness.h"
#include <sys/epoll.h>
#include <sys/signalfd.h>

enum { READ, POLL, EPOLL, VARIANT_COUNT };
static int fd, variant, reader_tid, received_values[2];

static void wait_until_readable(void) {
    struct epoll_event event = {.events = EPOLLIN};
    if (variant == POLL)
        CHECK_EQ(poll(&(struct pollfd){fd, POLLIN}, 1, -1), 1);
    if (variant == EPOLL) {
        int epoll = epoll_create1(0);
        CHECK_EQ(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event), 0);
        CHECK_EQ(epoll_wait(epoll, &event, 1, -1), 1);
        close(epoll);
    }
}

static void read_signal(int i) {
    struct signalfd_siginfo info;
    STORE(reader_tid, gettid());
    announce_blocking();
    wait_until_readable();
    CHECK_EQ(read(fd, &info, sizeof info), sizeof info);
    CHECK_EQ(info.ssi_signo, SIGUSR1);
    CHECK(info.ssi_code == SI_TIMER || (pid_t)info.ssi_pid == getpid());
    STORE(received_values[i], info.ssi_int);
}

static void check_later_timer(void) {
    timer_t timer;
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1, .sigev_value.sival_int = 33};
    thread_group reader = start_threads(1, read_signal);
    wait_until_blocked(1);
    event._sigev_un._tid = LOAD(reader_tid);
    CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    wait_until_blocked(0);
    CHECK_EQ(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1}}, NULL), 0);
    WAIT_UNTIL(LOAD(received_values[0]) == 33, "variant %d missed a timer's signal", variant);
    join_threads(reader);
}

int main(void) {
    sigset_t set = make_signal_set(SIGUSR1);
    mask_signal(SIG_BLOCK, SIGUSR1);
    CHECK((fd = signalfd(-1, &set, 0)) >= 0);
    for (variant = 0; variant < VARIANT_COUNT; variant++) {
        received_values[0] = received_values[1] = 0;
        thread_group group = start_threads(2, read_signal);
        wait_until_blocked(2);
        CHECK_EQ(pthread_sigqueue(group.threads[1].id, SIGUSR1, (union sigval){.sival_int = 11}),
                 0);
        WAIT_UNTIL(LOAD(received_values[1]) == 11, "variant %d missed a thread's signal", variant);
        CHECK_EQ(LOAD(received_values[0]), 0);
        CHECK_EQ(sigqueue(getpid(), SIGUSR1, (union sigval){.sival_int = 22}), 0);
        WAIT_UNTIL(LOAD(received_values[0]) == 22, "variant %d missed the process's signal",
                   variant);
        join_threads(group);
        check_later_timer();
    }
    CHECK_EQ(fcntl(fd, F_SETFL, O_NONBLOCK), 0);
    CHECK_ERRNO(read(fd, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo)), EAGAIN);
}
