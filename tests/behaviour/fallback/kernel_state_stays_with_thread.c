// A thread's seccomp filter, no_new_privs, affinity and nice value stay with it across blocking,
// pass to threads it creates, and never affect any other thread.
//
// prints: using kernel threads
#include "harness.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>

enum { PLAIN, SECCOMP, NO_NEW_PRIVS, AFFINITY, NICE, KIND_COUNT, THREAD_COUNT = 8 * KIND_COUNT };
static int base_nice, base_no_new_privs;
static cpu_set_t all_cpus, one_cpu;

static void *check_state(void *arg) {
    long kind = (long)arg;
    for (int round = 0; round < 10; round++) {
        cpu_set_t cpus;
        sleep_ms(1);
        CHECK_EQ(syscall(SYS_getppid) == -1, kind == SECCOMP);
        CHECK_EQ(prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0),
                 base_no_new_privs || kind == SECCOMP || kind == NO_NEW_PRIVS);
        CHECK_EQ(getpriority(PRIO_PROCESS, 0), base_nice + (kind == NICE));
        CHECK_EQ(sched_getaffinity(0, sizeof cpus, &cpus), 0);
        CHECK(CPU_EQUAL(&cpus, kind == AFFINITY ? &one_cpu : &all_cpus), "kind %ld has %d CPUs",
              kind, CPU_COUNT(&cpus));
        if (kind == AFFINITY)
            CHECK(CPU_ISSET(sched_getcpu(), &one_cpu));
    }
    return NULL;
}

static void deny_getppid(void) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_GET_SECCOMP, 0, 0, 0, 0) < 0)
        SKIP("no seccomp");
    CHECK_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}), 0);
}

static void change_and_check(int i) {
    long kind = i % KIND_COUNT;
    pthread_t child;
    if (kind == SECCOMP || kind == NO_NEW_PRIVS)
        CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    if (kind == SECCOMP)
        deny_getppid();
    if (kind == AFFINITY)
        CHECK_EQ(pthread_setaffinity_np(pthread_self(), sizeof one_cpu, &one_cpu), 0);
    if (kind == NICE)
        CHECK_EQ(setpriority(PRIO_PROCESS, gettid(), base_nice + 1), 0);
    CHECK_EQ(pthread_create(&child, NULL, check_state, (void *)kind), 0);
    check_state((void *)kind);
    pthread_join(child, NULL);
}

static void check_default_state(int i) { check_state((void *)PLAIN); }

int main(void) {
    base_nice = getpriority(PRIO_PROCESS, 0);
    base_no_new_privs = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0);
    if (base_nice == 19)
        SKIP("already at the lowest priority");
    sched_getaffinity(0, sizeof all_cpus, &all_cpus);
    CPU_SET(sched_getcpu(), &one_cpu);
    join_threads(start_threads(THREAD_COUNT, change_and_check));
    join_threads(start_threads(THREAD_COUNT, check_default_state));
    check_state((void *)PLAIN);
}
