// An interrupted sleep or select reports the time that was left. An interrupted write or
// MSG_WAITALL read reports the bytes that it moved, even under SA_RESTART.
#include "harness.h"
#include <sys/ioctl.h>
#include <sys/select.h>

enum { NANOSLEEP, CLOCK_NANOSLEEP, SELECT, WRITE, WAITALL, CALL_COUNT, HOUR = 3600 };
static char payload[1 << 20];
static int pipe_fds[2], sockets[2];

static void check_remaining(long seconds) {
    CHECK(seconds < HOUR && seconds > HOUR / 2, "%ld s left", seconds);
}

static void make_interrupted_call(int i) {
    struct timespec hour = {HOUR, 0}, remaining = {0};
    struct timeval timeout = {HOUR, 0};
    announce_blocking();
    if (i == NANOSLEEP) {
        CHECK_ERRNO(nanosleep(&hour, &remaining), EINTR);
        check_remaining(remaining.tv_sec);
    } else if (i == CLOCK_NANOSLEEP) {
        CHECK_EQ(clock_nanosleep(CLOCK_BOOTTIME, 0, &hour, &remaining), EINTR);
        check_remaining(remaining.tv_sec);
    } else if (i == SELECT) {
        CHECK_ERRNO(select(0, NULL, NULL, NULL, &timeout), EINTR);
        check_remaining(timeout.tv_sec);
    } else if (i == WRITE) {
        int queued;
        long written = write(pipe_fds[1], payload, sizeof payload);
        CHECK(!ioctl(pipe_fds[0], FIONREAD, &queued) && queued > 0);
        CHECK_EQ(written, queued);
    } else {
        char buffer[8];
        CHECK_EQ(recv(sockets[0], buffer, sizeof buffer, MSG_WAITALL), 1);
    }
}

int main(void) {
    CHECK_EQ(pipe(pipe_fds), 0);
    open_tcp_pair(sockets);
    write_byte(sockets[1], 'x');
    set_signal_handler(SIGUSR1, handle_signal_noop, SA_RESTART);
    thread_group group = start_threads(CALL_COUNT, make_interrupted_call);
    wait_until_blocked(CALL_COUNT);
    sleep_ms(1); // the time left includes the timer slack
    for (int i = 0; i < CALL_COUNT; i++)
        CHECK_EQ(pthread_kill(group.threads[i].id, SIGUSR1), 0);
    join_threads(group);
}
