// Inline system calls work with every signal blocked, inside a handler with a full mask, and
// whatever SIGSYS is set to; the program reads back its own SIGSYS mask and action, and its handler
// sees only what it raised.
#include "harness.h"

enum { THREAD_COUNT = 8 };
static __thread volatile int sigsys_count, usr1_count;

static long call_inline(long number, void *arg) {
    __asm__ volatile("syscall" : "+a"(number) : "D"(arg), "S"(0L) : "rcx", "r11", "memory");
    return number;
}

static void make_inline_calls(void) {
    CHECK_EQ(call_inline(SYS_nanosleep, &(struct timespec){0, 1000000}), 0);
    CHECK_EQ(call_inline(SYS_gettid, NULL), gettid());
}

static void handle_sigsys(int sig) { make_inline_calls(), sigsys_count++; }
static void handle_usr1(int sig) { make_inline_calls(), usr1_count += is_masked(SIGSYS); }
static void (*const actions[])(int) = {SIG_DFL, handle_sigsys, SIG_IGN, SIG_DFL};
static int action_index;

static void check_sigsys_state(int i) {
    sigset_t all, old;
    int has_handler = actions[action_index] == handle_sigsys,
        is_nonfatal = actions[action_index] != SIG_DFL;
    make_inline_calls();
    raise(SIGUSR1);
    CHECK(usr1_count == 1 && !is_masked(SIGSYS));
    sigfillset(&all);
    CHECK_EQ(pthread_sigmask(SIG_SETMASK, &all, &old), 0);
    if (is_nonfatal)
        raise(SIGSYS);
    make_inline_calls();
    CHECK(is_masked(SIGSYS) && !sigsys_count, "caught %d", sigsys_count);
    CHECK_EQ(pthread_sigmask(SIG_SETMASK, &old, NULL), 0);
    make_inline_calls();
    CHECK_EQ(sigsys_count, has_handler);
}

int main(void) {
    struct sigaction full_mask_action = {.sa_handler = handle_usr1}, actual;
    sigfillset(&full_mask_action.sa_mask);
    CHECK_EQ(sigaction(SIGUSR1, &full_mask_action, NULL), 0);
    for (action_index = 0; action_index < 4; action_index++) {
        if (action_index)
            set_signal_handler(SIGSYS, actions[action_index], 0);
        join_threads(start_threads(THREAD_COUNT, check_sigsys_state));
        CHECK(!sigaction(SIGSYS, NULL, &actual) && actual.sa_handler == actions[action_index],
              "round %d", action_index);
    }
}
