// A blocked signal that another thread sends during an exec is pending in the new program, or in
// the old one if the exec fails. An unblocked one runs its handler. A lease on the file blocks the
// exec until the signals are sent.
#include "harness.h"
#include <sys/stat.h>

static char script_path[] = "/tmp/vtshim-exec-XXXXXX";
static int lease_fd;
static bool exec_fails, execs_in_main;
static pthread_t exec_thread;
static int handled_count;

static void count_signal(int number) { ADD(handled_count, 1); }

static void check_pending_signals(void) {
    CHECK(is_pending(SIGUSR1));
    CHECK(is_pending(SIGRTMIN));
    CHECK(is_pending(SIGUSR2));
}

static void exec_script(int index) {
    STORE(exec_thread, pthread_self());
    CHECK_ERRNO(execl(script_path, script_path, nullptr), ENOEXEC);
    CHECK(exec_fails);
    check_pending_signals();
}

static void signal_during_exec(int index) {
    WAIT_UNTIL(fcntl(lease_fd, F_GETLEASE) != F_WRLCK);
    CHECK_EQ(kill(getpid(), SIGHUP), 0);
    WAIT_UNTIL(LOAD(handled_count) == 1);
    CHECK_EQ(pthread_kill(LOAD(exec_thread), SIGHUP), 0);
    WAIT_UNTIL(LOAD(handled_count) == 2);
    CHECK_EQ(pthread_kill(LOAD(exec_thread), SIGUSR1), 0);
    CHECK_EQ(pthread_sigqueue(LOAD(exec_thread), SIGRTMIN, (union sigval){}), 0);
    CHECK_EQ(kill(getpid(), SIGUSR2), 0);
    CHECK_EQ(fcntl(lease_fd, F_SETLEASE, F_UNLCK), 0);
}

static void run_variant(void) {
    int fd = open(script_path, O_WRONLY | O_TRUNC);
    CHECK(fd >= 0);
    CHECK(dprintf(fd, "%s/proc/self/exe\n", exec_fails ? "" : "#!") > 0 && !close(fd));
    lease_fd = open(script_path, O_RDONLY | O_CLOEXEC);
    CHECK(lease_fd >= 0);
    CHECK_EQ(fcntl(lease_fd, F_SETLEASE, F_WRLCK), 0);
    thread_group group = start_threads(1, execs_in_main ? signal_during_exec : exec_script);
    (execs_in_main ? exec_script : signal_during_exec)(0);
    join_threads(group);
}

int main(int argument_count, char **arguments) {
    if (argument_count > 1) {
        check_pending_signals();
        return 0;
    }
    int fd = mkstemp(script_path);
    CHECK(fd >= 0 && !fchmod(fd, S_IRWXU));
    if (fcntl(fd, F_SETLEASE, F_WRLCK) && errno == EINVAL && !unlink(script_path))
        SKIP("no leases in /tmp");
    CHECK_EQ(close(fd), 0);
    set_signal_handler(SIGHUP, count_signal, SA_RESTART);
    set_signal_handler(SIGIO, SIG_IGN, 0); // it announces the break of the lease
    mask_signal(SIG_BLOCK, SIGUSR1);
    mask_signal(SIG_BLOCK, SIGUSR2);
    mask_signal(SIG_BLOCK, SIGRTMIN);
    for (int variant = 0; variant < 4; variant++) {
        exec_fails = variant & 1;
        execs_in_main = variant & 2;
        CHECK_EQ(reap_child(start_child(run_variant)), 0);
    }
    CHECK_EQ(unlink(script_path), 0);
}
