// A signalfd that was made before the first thread gives any thread the process's signals, and
// those that were sent to the reader itself.
#include "harness.h"
#include <sys/signalfd.h>

static int fd;

static void expect_signal(int code) {
    struct signalfd_siginfo info;
    announce_blocking();
    CHECK_EQ(poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1), 1);
    CHECK_EQ(read(fd, &info, sizeof info), sizeof info);
    CHECK_EQ(info.ssi_signo, SIGUSR1);
    CHECK_EQ(info.ssi_code, code);
}

static void read_both(int i) {
    expect_signal(SI_USER);
    expect_signal(SI_TKILL);
}

int main(void) {
    sigset_t set = make_signal_set(SIGUSR1);
    mask_signal(SIG_BLOCK, SIGUSR1);
    CHECK((fd = signalfd(-1, &set, 0)) >= 0);
    thread_group reader = start_threads(1, read_both);
    wait_until_blocked(1);
    CHECK_EQ(kill(getpid(), SIGUSR1), 0);
    wait_until_blocked(1);
    CHECK_EQ(pthread_kill(reader.threads[0].id, SIGUSR1), 0);
    join_threads(reader);
}
