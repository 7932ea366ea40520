// A seccomp filter that allows only the calls the program and libc make, and kills on the rest,
// never kills the process: whether it is set before the first thread, by each thread for itself, or
// for all at once with TSYNC.
//
// prints: using kernel threads
#include "harness.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>

enum { BEFORE_THREADS, PER_THREAD, TSYNC, MODE_COUNT, THREAD_COUNT = 8, ROUND_COUNT = 5 };
static const int allowed[] = {
    SYS_read,
    SYS_write,
    SYS_futex,
    SYS_clock_nanosleep,
    SYS_clock_gettime,
    SYS_restart_syscall,
    SYS_exit,
    SYS_exit_group,
    SYS_clone,
    SYS_clone3,
    SYS_set_robust_list,
    SYS_rseq,
    SYS_rt_sigaction,
    SYS_rt_sigprocmask,
    SYS_rt_sigreturn,
    SYS_mmap,
    SYS_mprotect,
    SYS_munmap,
    SYS_madvise,
    SYS_brk,
    SYS_getrandom,
};
static int mode, sockets[THREAD_COUNT][2];
static pthread_barrier_t barrier;

static void install_filter(int flags) {
    struct sock_filter code[64] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    int length = 1;
    for (size_t k = 0; k < sizeof allowed / sizeof *allowed; k++) {
        code[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, allowed[k], 0, 1);
        code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    }
    code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
    CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    CHECK_EQ(
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &(struct sock_fprog){length, code}),
        0);
}

static void read_each_round(int i) {
    if (mode == PER_THREAD)
        install_filter(0);
    announce_blocking();
    for (int round = 0; round < ROUND_COUNT; round++) {
        CHECK_EQ(read_byte(sockets[i][0]), round);
        sleep_ms(2);
        pthread_barrier_wait(&barrier);
    }
}

static void run_with_filter(void) {
    for (int i = 0; i < THREAD_COUNT; i++)
        open_unix_pair(sockets[i]);
    pthread_barrier_init(&barrier, NULL, THREAD_COUNT + 1);
    if (mode == BEFORE_THREADS)
        install_filter(0);
    thread_group group = start_threads(THREAD_COUNT, read_each_round);
    if (mode != BEFORE_THREADS)
        wait_until_blocked(THREAD_COUNT);
    if (mode == TSYNC)
        install_filter(SECCOMP_FILTER_FLAG_TSYNC);
    for (int round = 0; round < ROUND_COUNT; round++) {
        sleep_ms(20);
        for (int i = 0; i < THREAD_COUNT; i++)
            write_byte(sockets[i][1], round);
        pthread_barrier_wait(&barrier);
    }
    join_threads(group);
}

int main(void) {
    if (prctl(PR_GET_SECCOMP, 0, 0, 0, 0) < 0)
        SKIP("no seccomp");
    for (mode = 0; mode < MODE_COUNT; mode++) {
        pid_t pid = fork_checked();
        if (!pid)
            run_with_filter(), exit(0);
        int code = reap_child(pid);
        CHECK(code == 0, "mode %d ended with %d (%d means killed by the filter)", mode, code,
              128 + SIGSYS);
    }
}
