// When SIGPROF is sent at a high rate to threads that block and wake, each handler runs with its
// thread's TLS, is given a stack pointer inside that thread's stack, and can walk back from there
// to the thread's first function.
#include "harness.h"
#include <execinfo.h>
#include <ucontext.h>

enum { THREAD_COUNT = 8, MIN_SAMPLES = 50 };
static __thread stack_t own_stack;
static __thread void *caller;
static __thread int thread_index;
static int stop, sample_counts[THREAD_COUNT], sockets[THREAD_COUNT / 2][2];

static void take_sample(int sig, siginfo_t *info, void *context) {
    int saved_errno = errno, match_count = 0;
    char *sp = (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RSP],
         *stack_base = own_stack.ss_sp;
    void *frames[64];
    if (info->si_code == SI_QUEUE)
        CHECK_EQ(thread_index, info->si_value.sival_int);
    CHECK(sp >= stack_base && sp < stack_base + own_stack.ss_size, "%p is outside %p + %zu", sp,
          stack_base, own_stack.ss_size);
    for (int frame_index = backtrace(frames, 64); frame_index--;)
        match_count += frames[frame_index] == caller;
    CHECK(match_count == 1, "the backtrace of thread %d misses its caller", thread_index);
    ADD(sample_counts[thread_index], 1);
    errno = saved_errno;
}

static void exchange_under_sampling(int i) {
    pthread_attr_t attributes;
    int fd = sockets[i / 2][i % 2];
    CHECK(!pthread_getattr_np(pthread_self(), &attributes) &&
          !pthread_attr_getstack(&attributes, &own_stack.ss_sp, &own_stack.ss_size));
    thread_index = i;
    caller = __builtin_return_address(0);
    char last = 0;
    mask_signal(SIG_UNBLOCK, SIGPROF);
    for (int round = 0; !last;
         round++) { // the even thread of a pair writes first, and decides when to stop
        if (i % 2)
            write_byte(fd, last = read_byte(fd));
        else
            write_byte(fd, LOAD(stop)), last = read_byte(fd);
        if (round % 16 == 0)
            usleep(100);
    }
    mask_signal(SIG_BLOCK, SIGPROF);
}

int main(void) {
    void *frame;
    backtrace(&frame, 1); // the first call loads the unwinder, which a handler must not do
    for (int i = 0; i < THREAD_COUNT / 2; i++)
        open_unix_pair(sockets[i]);
    mask_signal(SIG_BLOCK, SIGPROF);
    set_siginfo_handler(SIGPROF, take_sample, SA_RESTART);
    CHECK_EQ(setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL), 0);
    thread_group group = start_threads(THREAD_COUNT, exchange_under_sampling);
    for (long start_time = get_time_ms(), incomplete_count = 1;
         incomplete_count || get_time_ms() < start_time + 400; usleep(200)) {
        incomplete_count = 0;
        for (int i = 0; i < THREAD_COUNT; i++)
            incomplete_count += LOAD(sample_counts[i]) < MIN_SAMPLES;
        for (int i = 0; i < THREAD_COUNT; i++)
            CHECK_EQ(pthread_sigqueue(group.threads[i].id, SIGPROF, (union sigval){.sival_int = i}),
                     0);
        CHECK(get_time_ms() < start_time + HANG_TIMEOUT_MS, "%ld threads have too few samples",
              incomplete_count);
    }
    STORE(stop, 1);
    join_threads(group);
}
