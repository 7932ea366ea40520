// Real-time signals from another process and from this one are delivered in the order sent, however
// many are pending. Past RLIMIT_SIGPENDING, sigqueue fails and kill succeeds.
#include "harness.h"

constexpr int BATCH_SIZE = 300;
static int sent_count, handled_count;
static pid_t receiver_pid;

static void check_value(int number, siginfo_t *info, void *context) {
    CHECK_EQ(info->si_value.sival_int, ADD(handled_count, 1) - 1);
}

static void send_batch(void) {
    for (int i = 0; i < BATCH_SIZE; i++)
        CHECK_EQ(sigqueue(receiver_pid, SIGRTMIN, (union sigval){.sival_int = sent_count + i}), 0);
}

// Bit n of `senders` says whether a child sends batch n.
static void send_batches(int senders) {
    for (int batch = 0; batch < 2; batch++, sent_count += BATCH_SIZE)
        if (senders & 1 << batch)
            CHECK_EQ(reap_child(start_child(send_batch)), 0);
        else
            send_batch();
}

static void check_order(int index) {
    for (int senders = 0; senders < 4; senders++) {
        send_batches(senders);
        mask_signal(SIG_UNBLOCK, SIGRTMIN);
        CHECK_EQ(LOAD(handled_count), sent_count);
        send_batches(senders);
        WAIT_UNTIL(LOAD(handled_count) == sent_count);
        mask_signal(SIG_BLOCK, SIGRTMIN);
    }
}

static void check_limit(void) {
    siginfo_t info;
    sigset_t set = make_signal_set(SIGRTMIN);
    set_soft_limit_from_outside(RLIMIT_SIGPENDING, 0);
    CHECK_ERRNO(sigqueue(receiver_pid, SIGRTMIN, (union sigval){}), EAGAIN);
    CHECK(!is_pending(SIGRTMIN));
    CHECK(!kill(receiver_pid, SIGRTMIN) && !kill(receiver_pid, SIGRTMIN));
    CHECK_EQ(sigwaitinfo(&set, &info), SIGRTMIN);
    CHECK_EQ(info.si_pid, 0);
    CHECK(!is_pending(SIGRTMIN));
}

int main(void) {
    receiver_pid = getpid();
    set_siginfo_handler(SIGRTMIN, check_value, SA_RESTART);
    mask_signal(SIG_BLOCK, SIGRTMIN);
    run_in_thread(check_order);
    check_order(0);
    check_limit();
}
