// The signals of timers that are aimed at one thread stay pending until it takes them, in order:
// taking one changes nothing for the others. Signals that are sent to that thread keep their order.
#include "harness.h"

constexpr int TIMER_COUNT = 1000;
constexpr int SENT_COUNT = 500;
static sigset_t awaited;
static int delivers_deleted, handled_count;
static pthread_t receiver;

// The expiration is in the past on a CPU clock, so the signal is pending when this returns.
static timer_t start_timer(int number, int value, long period_ns) {
    timer_t timer;
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = number, .sigev_value.sival_int = value};
    event._sigev_un._tid = gettid();
    CHECK_EQ(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer), 0);
    CHECK_EQ(
        timer_settime(timer, TIMER_ABSTIME, &(struct itimerspec){{0, period_ns}, {0, 1}}, nullptr),
        0);
    return timer;
}

static int take_value(void) {
    siginfo_t info;
    return sigtimedwait(&awaited, &info, &(struct timespec){}) < 0 ? -1 : info.si_int;
}

static bool is_deleted_timer_delivered(void) {
    timer_t first = start_timer(SIGRTMIN, 0, 0), second = start_timer(SIGRTMIN + 1, 1, 1000);
    CHECK_EQ(take_value(), 0);
    CHECK_EQ(timer_getoverrun(second), 0);
    CHECK(!timer_delete(first) && !timer_delete(second));
    return take_value() == 1;
}

static void check_value(int number, siginfo_t *info, void *context) {
    CHECK_EQ(info->si_int, ADD(handled_count, 1) - 1);
    getppid();
}

static void send_signals(int index) {
    for (int i = 0; i < SENT_COUNT; i++)
        CHECK_EQ(pthread_sigqueue(receiver, SIGRTMIN, (union sigval){.sival_int = i}), 0);
}

static void check_queue(int index) {
    CHECK_EQ(is_deleted_timer_delivered(), delivers_deleted);
    timer_t timer = start_timer(SIGRTMIN + 1, 1, 0);
    CHECK_EQ(read_status_field("/proc/thread-self/status", "SigPnd:"), 400'000'000); // hexadecimal
    CHECK(take_value() == 1 && !timer_delete(timer));
    for (int i = 0; i < TIMER_COUNT; i++)
        start_timer(SIGRTMIN, i, 0);
    for (int i = 0; i < TIMER_COUNT; i++)
        CHECK_EQ(take_value(), i);

    receiver = pthread_self();
    mask_signal(SIG_UNBLOCK, SIGRTMIN);
    run_in_thread(send_signals);
    CHECK_EQ(LOAD(handled_count), SENT_COUNT);
}

int main(void) {
    awaited = make_signal_set(SIGRTMIN);
    sigaddset(&awaited, SIGRTMIN + 1);
    CHECK_EQ(pthread_sigmask(SIG_BLOCK, &awaited, nullptr), 0);
    set_siginfo_handler(SIGRTMIN, check_value, 0);
    delivers_deleted = is_deleted_timer_delivered(); // before Linux 6.13
    run_in_thread(check_queue);
}
