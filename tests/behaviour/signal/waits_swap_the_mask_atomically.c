// sigsuspend, ppoll, pselect and epoll_pwait take a signal that is pending or comes later, run its
// handler under the temporary mask, defer what that mask blocks, and restore the old mask.
#include "harness.h"
#include <sys/epoll.h>
#include <sys/select.h>

enum { SIGSUSPEND, PPOLL, PSELECT, EPOLL_PWAIT, VARIANT_COUNT, THREAD_COUNT = 2 * VARIANT_COUNT };
static __thread volatile int usr1_count, usr2_count;

static void handle_usr1(int sig) {
    CHECK(is_masked(SIGUSR2) && !usr2_count);
    usr1_count++;
}

static void handle_usr2(int sig) { usr2_count++; }

static int wait_with_mask(int variant, const sigset_t *mask) {
    if (variant == SIGSUSPEND)
        return sigsuspend(mask);
    if (variant == PPOLL)
        return ppoll(NULL, 0, NULL, mask);
    if (variant == PSELECT)
        return pselect(0, NULL, NULL, NULL, NULL, mask);
    return epoll_pwait(epoll_create1(0), &(struct epoll_event){0}, 1, -1, mask);
}

static void check_masked_wait(int i) {
    sigset_t temporary = make_signal_set(SIGUSR2);
    int already_pending = i < VARIANT_COUNT;
    if (already_pending)
        raise(SIGUSR1);
    announce_blocking();
    CHECK_ERRNO(wait_with_mask(i % VARIANT_COUNT, &temporary), EINTR);
    CHECK_EQ(usr1_count, 1);
    CHECK_EQ(usr2_count, !already_pending);
    CHECK(is_masked(SIGUSR1) && !is_masked(SIGUSR2));
}

int main(void) {
    set_signal_handler(SIGUSR1, handle_usr1, SA_RESTART);
    set_signal_handler(SIGUSR2, handle_usr2, SA_RESTART);
    mask_signal(SIG_BLOCK, SIGUSR1);
    thread_group group = start_threads(THREAD_COUNT, check_masked_wait);
    wait_until_blocked(THREAD_COUNT);
    for (int i = VARIANT_COUNT; i < THREAD_COUNT; i++)
        CHECK_EQ(pthread_kill(group.threads[i].id, SIGUSR2), 0);
    sleep_ms(20);
    for (int i = VARIANT_COUNT; i < THREAD_COUNT; i++)
        CHECK_EQ(pthread_kill(group.threads[i].id, SIGUSR1), 0);
    join_threads(group);
}
