// Masked real-time signals queue with their values, and come out lowest number first and in the
// order sent; a standard signal collapses into one. This holds for both a thread's queue and the
// process's.
#include "harness.h"

enum { SIGNALS_PER_NUMBER = 50 };
static int to_thread, handled_count;
static sem_t sent;

static void expect_next(int sig, siginfo_t *info, void *context) {
    CHECK_EQ(sig, SIGRTMIN);
    CHECK_EQ(info->si_code, SI_QUEUE);
    CHECK_EQ(info->si_value.sival_int, handled_count++);
}

static int dequeue_value(const sigset_t *set, int sig) {
    siginfo_t info;
    CHECK_EQ(sigwaitinfo(set, &info), sig);
    return info.si_value.sival_int;
}

static void receive_signals(int i) {
    sigset_t awaited_set = make_signal_set(SIGUSR1);
    sigaddset(&awaited_set, SIGRTMIN + 1);
    sigaddset(&awaited_set, SIGRTMIN + 2);
    sem_wait(&sent);
    handled_count = 0;
    mask_signal(SIG_UNBLOCK, SIGRTMIN);
    CHECK_EQ(LOAD(handled_count), SIGNALS_PER_NUMBER);
    CHECK_EQ(dequeue_value(&awaited_set, SIGUSR1), 0);
    for (int sig = SIGRTMIN + 1; sig <= SIGRTMIN + 2; sig++)
        for (int k = 0; k < SIGNALS_PER_NUMBER; k++)
            CHECK_EQ(dequeue_value(&awaited_set, sig), k);
    CHECK_ERRNO(sigtimedwait(&awaited_set, NULL, &(struct timespec){0, 1000000}), EAGAIN);
}

int main(void) {
    const int signals[] = {SIGRTMIN + 2, SIGRTMIN + 1, SIGRTMIN, SIGUSR1};
    sem_init(&sent, 0, 0);
    set_siginfo_handler(SIGRTMIN, expect_next, 0);
    for (int signal_index = 0; signal_index < ARRAY_SIZE(signals); signal_index++)
        mask_signal(SIG_BLOCK, signals[signal_index]);
    for (to_thread = 0; to_thread < 2; to_thread++) {
        thread_group group = start_threads(1, receive_signals);
        for (int k = 0; k < SIGNALS_PER_NUMBER; k++)
            for (int signal_index = 0; signal_index < ARRAY_SIZE(signals); signal_index++) {
                union sigval value = {.sival_int = k};
                CHECK_EQ(to_thread
                             ? pthread_sigqueue(group.threads[0].id, signals[signal_index], value)
                             : sigqueue(getpid(), signals[signal_index], value),
                         0);
            }
        sem_post(&sent);
        join_threads(group);
    }
}
