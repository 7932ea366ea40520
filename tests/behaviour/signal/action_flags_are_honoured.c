// SA_RESETHAND, SA_NODEFER and sa_mask work in a thread, sigaction reads back what was set, SIG_IGN
// discards a pending signal, and a handler can change the mask that its return restores.
#include "harness.h"

static volatile int call_count, depth, max_depth;

static void count_call(int sig) { call_count++; }

static void raise_again(int sig) {
    if (++depth > max_depth)
        max_depth = depth;
    if (++call_count < 3)
        raise(sig);
    depth--;
}

static void mask_hup_on_return(int sig, siginfo_t *info, void *context) {
    CHECK(is_masked(sig) && is_masked(SIGTERM) && !is_masked(SIGHUP));
    CHECK(info->si_code == SI_TKILL && info->si_pid == getpid() && info->si_uid == getuid());
    sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGHUP);
}

static void check_reset(void) {
    struct sigaction actual;
    call_count = 0;
    set_signal_handler(SIGWINCH, count_call, SA_RESETHAND);
    raise(SIGWINCH);
    raise(SIGWINCH);
    CHECK(!sigaction(SIGWINCH, NULL, &actual) && actual.sa_handler == SIG_DFL && call_count == 1);
}

static void check_nesting(int flags, int expected_depth) {
    call_count = max_depth = 0;
    set_signal_handler(SIGUSR1, raise_again, flags);
    raise(SIGUSR1);
    CHECK_EQ(call_count, 3);
    CHECK_EQ(max_depth, expected_depth);
}

static void check_masks(void) {
    struct sigaction actual, action = {.sa_sigaction = mask_hup_on_return,
                                       .sa_flags = SA_SIGINFO,
                                       .sa_mask = make_signal_set(SIGTERM)};
    CHECK(!sigaction(SIGUSR2, &action, NULL) && !sigaction(SIGUSR2, NULL, &actual));
    CHECK(actual.sa_sigaction == action.sa_sigaction && sigismember(&actual.sa_mask, SIGTERM));
    CHECK_EQ(actual.sa_flags & (SA_SIGINFO | SA_RESTART | SA_ONSTACK | SA_NODEFER), SA_SIGINFO);
    raise(SIGUSR2);
    CHECK(is_masked(SIGHUP) && !is_masked(SIGTERM) && !is_masked(SIGUSR2));
    CHECK_ERRNO(sigaction(SIGKILL, &action, NULL), EINVAL);
}

static void check_discarding(void) {
    mask_signal(SIG_BLOCK, SIGUSR1);
    raise(SIGUSR1);
    CHECK(is_pending(SIGUSR1));
    set_signal_handler(SIGUSR1, SIG_IGN, 0);
    CHECK(!is_pending(SIGUSR1));
}

static void check_all_flags(int i) {
    check_reset();
    check_nesting(0, 1);
    check_nesting(SA_NODEFER, 3);
    check_masks();
    check_discarding();
}

int main(void) {
    run_in_thread(check_all_flags);
    check_all_flags(0);
}
