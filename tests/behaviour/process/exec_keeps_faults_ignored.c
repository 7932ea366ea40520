// Signals that are ignored stay so across exec, those that report faults too, whether the caller is
// alone or among threads that keep making system calls. An exec that fails affects none of them.
//
// prints: exec with SIGSYS ignored
#include "harness.h"

static const int signals[] = {SIGSYS, SIGFPE, SIGILL, SIGTRAP, SIGBUS, SIGSEGV, SIGPIPE, SIGXFSZ};
static thread_group callers;
static int caller_count, first_ignored;

static void call_repeatedly(int i) {
    announce_blocking();
    for (long result;;)
        __asm__ volatile("syscall" : "=a"(result) : "a"(SYS_getppid) : "rcx", "r11");
}

static void ignore_and_exec(void) {
    stop_idle_threads(start_idle_threads(1));
    callers = start_threads(caller_count, call_repeatedly);
    WAIT_UNTIL(LOAD(blocking_count) == callers.count);
    for (int i = first_ignored; i < ARRAY_SIZE(signals); i++)
        set_signal_handler(signals[i], SIG_IGN, 0);
    CHECK_ERRNO(execl("/no/such/program", "program", NULL), ENOENT);
    CHECK_EQ(execl("/proc/self/exe", "program", first_ignored ? "1" : "0", NULL), 0);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        for (int i = 0; i < ARRAY_SIZE(signals); i++)
            CHECK((signal(signals[i], SIG_DFL) == SIG_IGN) == (i >= argv[1][0] - '0'), "signal %d",
                  signals[i]);
        return 0;
    }
    for (caller_count = 0; caller_count <= 2; caller_count += 2)
        for (first_ignored = 0; first_ignored < 2; first_ignored++)
            CHECK_EQ(reap_child(start_child(ignore_and_exec)), 0);
}
