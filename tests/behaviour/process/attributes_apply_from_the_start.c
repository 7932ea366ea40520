// A thread starts with the signal mask, affinity and guard size in its attributes.
#include "harness.h"

enum { GUARD_SIZE = 64 << 10, STACK_SIZE = 128 << 10 };
static cpu_set_t one_cpu;

static void check_attributes(int i) {
    pthread_attr_t attributes;
    cpu_set_t cpus;
    stack_t own_stack;
    int pipe_fds[2];
    CHECK(is_masked(SIGUSR1) && !is_masked(SIGUSR2));
    CHECK(!sched_getaffinity(0, sizeof cpus, &cpus) && CPU_EQUAL(&cpus, &one_cpu));
    CHECK(!pthread_getattr_np(pthread_self(), &attributes) &&
          !pthread_attr_getstack(&attributes, &own_stack.ss_sp, &own_stack.ss_size));
    CHECK(!pipe(pipe_fds) && write(pipe_fds[1], own_stack.ss_sp, 1) == 1);
    CHECK_ERRNO(write(pipe_fds[1], (char *)own_stack.ss_sp - 1, 1), EFAULT);
    CHECK_ERRNO(write(pipe_fds[1], (char *)own_stack.ss_sp - GUARD_SIZE, 1), EFAULT);
}

int main(void) {
    pthread_attr_t attributes;
    sigset_t mask = make_signal_set(SIGUSR1);
    CPU_SET(sched_getcpu(), &one_cpu);
    mask_signal(SIG_BLOCK, SIGUSR2);
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setsigmask_np(&attributes, &mask));
    CHECK(!pthread_attr_setstacksize(&attributes, STACK_SIZE) &&
          !pthread_attr_setguardsize(&attributes, GUARD_SIZE));
    CHECK_EQ(pthread_attr_setaffinity_np(&attributes, sizeof one_cpu, &one_cpu), 0);
    for (int round = 0; round < 2; round++) // the second round reuses stacks
        join_threads(start_threads_with_attributes(8, check_attributes, &attributes));
}
