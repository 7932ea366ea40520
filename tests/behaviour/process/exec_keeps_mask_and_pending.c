// exec from a thread keeps that thread's mask, its pending signals and the process's, and the
// signals that are ignored, and leaks no descriptor. A failed exec changes nothing.
#include "harness.h"

static char *program;

static void check_signals(void) {
    struct sigaction action;
    for (int sig = 1; sig < 32; sig++) {
        int pending = sig == SIGUSR1 || sig == SIGUSR2;
        CHECK(is_masked(sig) == (pending || sig == SIGSYS) && is_pending(sig) == pending,
              "signal %d", sig);
        CHECK_EQ(sigaction(sig, NULL, &action), 0);
        CHECK((action.sa_handler == SIG_IGN) == (sig == SIGPIPE || sig == SIGHUP), "signal %d",
              sig);
    }
}

static void check_descriptors(void) {
    DIR *directory = opendir("/proc/self/fd");
    CHECK(directory);
    for (struct dirent *entry; (entry = readdir(directory));)
        CHECK(entry->d_name[0] == '.' || parse_number(entry->d_name) <= 2 ||
                  parse_number(entry->d_name) == dirfd(directory),
              "%s is open", entry->d_name);
    closedir(directory);
}

static void mask_and_exec(int i) {
    mask_signal(SIG_BLOCK, SIGUSR2);
    mask_signal(SIG_BLOCK, SIGSYS);
    CHECK(!kill(getpid(), SIGUSR1) && !raise(SIGUSR2));
    CHECK_ERRNO(execl("missing", "missing", NULL), ENOENT);
    sleep_ms(1);
    check_signals();
    CHECK_EQ(execl(program, program, "again", NULL), 0);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        CHECK(gettid() == getpid() && count_kernel_threads() == 1);
        check_signals();
        check_descriptors();
        stop_idle_threads(start_idle_threads(MANY_THREADS));
        return 0;
    }
    program = argv[0];
    closefrom(3);
    set_signal_handler(SIGPIPE, SIG_IGN, 0);
    set_signal_handler(SIGHUP, SIG_IGN, 0);
    mask_signal(SIG_SETMASK, SIGUSR1);
    start_idle_threads(MANY_THREADS);
    run_in_thread(mask_and_exec);
    return 1;
}
