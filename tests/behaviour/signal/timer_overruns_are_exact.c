// A timer whose signal is blocked counts every expiration, in si_overrun and in timer_getoverrun.
// timer_settime and timer_delete treat its pending signal as they do before the first thread.
#include "harness.h"

constexpr long PERIOD_MS = 4;
static timer_t timer;
static int signal_number, handled_count, first_overrun, first_queried_overrun;

static void record_overrun(int number, siginfo_t *info, void *context) {
    if (!handled_count++) {
        first_overrun = info->si_overrun;
        first_queried_overrun = timer_getoverrun(timer);
    }
}

// Returns the time of the first expiration. The signal was unblocked until just before.
static long start_blocked_timer(void) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal_number};
    mask_signal(SIG_UNBLOCK, signal_number);
    mask_signal(SIG_BLOCK, signal_number);
    handled_count = 0;
    long start_ms = get_time_ms() + 1;
    struct itimerspec setting = {{0, PERIOD_MS * 1'000'000},
                                 {start_ms / 1000, start_ms % 1000 * 1'000'000}};
    CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    CHECK_EQ(timer_settime(timer, TIMER_ABSTIME, &setting, nullptr), 0);
    WAIT_UNTIL(is_pending(signal_number));
    return start_ms;
}

static void check_overrun_count(bool uses_handler) {
    long start_ms = start_blocked_timer();
    sleep_ms(5 * PERIOD_MS);
    CHECK_EQ(timer_getoverrun(timer), 0);
    CHECK_ERRNO(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, -1}}, nullptr),
                EINVAL);
    long min_count = (get_time_ms() - start_ms) / PERIOD_MS;
    if (uses_handler) {
        mask_signal(SIG_UNBLOCK, signal_number);
        mask_signal(SIG_BLOCK, signal_number);
    } else {
        siginfo_t info;
        sigset_t set = make_signal_set(signal_number);
        CHECK_EQ(sigwaitinfo(&set, &info), signal_number);
        record_overrun(signal_number, &info, nullptr);
    }
    long max_count = (get_time_ms() - start_ms) / PERIOD_MS;
    CHECK(handled_count && first_overrun >= min_count && first_overrun <= max_count,
          "%d overruns, not %ld to %ld", first_overrun, min_count, max_count);
    CHECK_EQ(first_queried_overrun, first_overrun);
    CHECK_EQ(timer_delete(timer), 0);
}

// How many signals are delivered after the timer has been deleted or disarmed.
static int count_stale_signals(bool deletes) {
    start_blocked_timer();
    sleep_ms(2 * PERIOD_MS);
    CHECK_EQ(deletes ? timer_delete(timer)
                     : timer_settime(timer, 0, &(struct itimerspec){}, nullptr),
             0);
    mask_signal(SIG_UNBLOCK, signal_number);
    mask_signal(SIG_BLOCK, signal_number);
    CHECK(deletes || !timer_delete(timer));
    return handled_count;
}

// This timer has expired again after every dequeue. Its ignored signal must not stall any call.
static void check_fastest_timer(void) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG};
    mask_signal(SIG_BLOCK, SIGURG);
    CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    CHECK_EQ(timer_settime(timer, 0, &(struct itimerspec){{0, 1}, {0, 1}}, nullptr), 0);
    WAIT_UNTIL(is_pending(SIGURG));
    mask_signal(SIG_UNBLOCK, SIGURG);
    CHECK(timer_getoverrun(timer) > 0);
    set_signal_handler(SIGURG, SIG_IGN, 0);
    CHECK_EQ(timer_delete(timer), 0);
}

int main(void) {
    const int numbers[] = {SIGALRM, SIGRTMIN};
    for (int i = 0; i < ARRAY_SIZE(numbers); i++)
        set_siginfo_handler(signal_number = numbers[i], record_overrun, 0);
    const int expected_counts[] = {count_stale_signals(false), count_stale_signals(true)};
    stop_idle_threads(start_idle_threads(1));
    check_fastest_timer();
    for (int i = 0; i < ARRAY_SIZE(numbers); i++) {
        signal_number = numbers[i];
        for (int variant = 0; variant < 2; variant++) {
            check_overrun_count(variant);
            CHECK_EQ(count_stale_signals(variant), expected_counts[variant]);
        }
    }
}
