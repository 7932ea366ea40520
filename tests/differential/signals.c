// Scenarios in which the primary signals the secondary, at any time from just before the
// secondary's call until long after it has blocked.
#include "workload.h"

static __thread struct scenario *current_scenario;
static __thread volatile int value_sum;

static void add_signal_value(int signal_number, siginfo_t *info, void *context) {
    value_sum += info->si_value.sival_int;
    if (signal_number == SIG_HANDLED)
        sem_post(&current_scenario->secondary_ready);
}

// Installs the handler, and tells the primary that it may send `signal_number`.
static void enable_signal(struct role *role, int signal_number) {
    current_scenario = role->scenario;
    value_sum = 0;
    set_siginfo_handler(signal_number, add_signal_value, SA_RESTART);
    current_scenario->secondary_thread = pthread_self();
    sem_post(&current_scenario->secondary_ready);
    delay_randomly(role);
}

static void wait_for_secondary(struct role *role) {
    CHECK_EQ(sem_wait(&role->scenario->secondary_ready), 0);
}

static void send_value(struct role *role, int signal_number) {
    union sigval value = {.sival_int = get_random(&role->random_state, 1000)};
    delay_randomly(role);
    record_outcome(role, "sent %d last", value.sival_int);
    CHECK_EQ(pthread_sigqueue(role->scenario->secondary_thread, signal_number, value), 0);
}

static void signal_then_write(struct role *role) {
    wait_for_secondary(role);
    for (unsigned round = 0; round <= role->scenario->variant % 3; round++) {
        send_value(role, SIG_HANDLED);
        wait_for_secondary(role);
    }
    write_byte(role->scenario->channel[1], 'x');
    close(role->scenario->channel[1]);
}

static void read_through_signals(struct role *role) {
    struct scenario *scenario = role->scenario;
    CHECK_EQ(pipe(scenario->channel), 0);
    enable_signal(role, SIG_HANDLED);
    long count = read(scenario->channel[0], &(char){0}, 1);
    record_outcome(role, "read returned %ld after values of %d", count, value_sum);
    close(scenario->channel[0]);
}

static void send_interrupt(struct role *role) {
    wait_for_secondary(role);
    send_value(role, SIG_INTERRUPTS);
}

static void wait_unmasked(struct role *role) {
    sigset_t mask = make_signal_set(SIG_AWAITED);
    enable_signal(role, SIG_INTERRUPTS);
    int result = role->scenario->variant % 2 ? sigsuspend(&mask) : ppoll(NULL, 0, NULL, &mask);
    int error = errno;
    record_outcome(role, "returned %d, errno %d, value %d, masked %d", result, error, value_sum,
                   is_masked(SIG_INTERRUPTS));
}

static void send_queued_signals(struct role *role) {
    wait_for_secondary(role);
    for (unsigned round = 0; round <= role->scenario->variant % 5; round++)
        send_value(role, SIG_AWAITED);
}

static void wait_for_queued_signals(struct role *role) {
    sigset_t set = make_signal_set(SIG_AWAITED);
    uint32_t hash = 0;
    enable_signal(role, SIG_AWAITED);
    for (unsigned round = 0; round <= role->scenario->variant % 5; round++) {
        siginfo_t info;
        CHECK_EQ(sigwaitinfo(&set, &info), SIG_AWAITED);
        hash = hash_bytes(hash, &info.si_value.sival_int, sizeof(int));
    }
    record_outcome(role, "values with hash %08x, pending %d", hash, is_pending(SIG_AWAITED));
}

const struct scenario_type restart_scenario = {"restart", signal_then_write, read_through_signals};
const struct scenario_type interrupt_scenario = {"interrupt", send_interrupt, wait_unmasked};
const struct scenario_type sigwait_scenario = {"sigwait", send_queued_signals,
                                               wait_for_queued_signals};
