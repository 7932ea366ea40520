// An inherited seccomp filter that refuses a call which the program never makes changes nothing:
// threads are listed, named and joined, also after a fork and after a further filter.
//
// may print: using kernel threads
#include "support/filters.h"

constexpr int THREAD_COUNT = 4;

static void fork_and_block(int index) {
    CHECK_EQ(prctl(PR_SET_NAME, "worker"), 0);
    pid_t pid = fork_checked();
    if (!pid)
        _exit(0);
    CHECK_EQ(reap_child(pid), 0);
    read_idle_pipe(index);
}

static void run_workload(void) {
    char name[16];
    CHECK_EQ(pipe(idle_pipe), 0);
    thread_group group = start_threads(THREAD_COUNT, fork_and_block);
    WAIT_UNTIL(LOAD(blocking_count) == THREAD_COUNT);
    CHECK(!pthread_getname_np(group.threads[0].id, name, sizeof name) && !strcmp(name, "worker"));
    CHECK_EQ(read_status_field("/proc/self/status", "Threads:"), THREAD_COUNT + 1);
    forbid_syscall_in_all_threads(SYS_reboot);
    stop_idle_threads(group);
}

int main(int argc, char **argv) {
    static const int calls[] = {
        SYS_lseek,           SYS_faccessat,       SYS_fstatfs,       SYS_readlinkat,
        SYS_getdents64,      SYS_waitid,          SYS_getpriority,   SYS_sched_getscheduler,
        SYS_set_tid_address, SYS_set_robust_list, SYS_sigaltstack,   SYS_io_setup,
        SYS_io_submit,       SYS_close_range,     SYS_rt_sigpending, SYS_dup3};
    static const int errors[] = {EPERM, ENOSYS, ECHILD};
    if (argc > 1) {
        run_workload();
        return 0;
    }
    for (int i = 0; i < ARRAY_SIZE(calls); i++) {
        pid_t pid = fork_checked();
        if (!pid) {
            filter_syscall_in_all_threads(calls[i],
                                          SECCOMP_RET_ERRNO | errors[i % ARRAY_SIZE(errors)]);
            CHECK_EQ(execl("/proc/self/exe", argv[0], "filtered", nullptr), 0);
        }
        CHECK(!reap_child(pid), "with system call %d refused", calls[i]);
    }
}
