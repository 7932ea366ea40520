// The return from a handler restores the alternate stack that its frame records. exec clears the
// stack but not its flags, so main's frame may record an invalid one, which undoes nothing.
#include "harness.h"

static char stack_memory[1 << 16];
static const stack_t alternate_stack = {.ss_sp = stack_memory, .ss_size = sizeof stack_memory};

static void install_stack(int number) { CHECK_EQ(sigaltstack(&alternate_stack, nullptr), 0); }

static bool keeps_stack_from_handler(void) {
    stack_t stack;
    CHECK_EQ(raise(SIGUSR1), 0);
    CHECK_EQ(sigaltstack(nullptr, &stack), 0);
    return stack.ss_size;
}

static void check_new_thread(int index) {
    CHECK_ERRNO(sigaltstack(&(stack_t){}, nullptr), ENOMEM);
    CHECK(!keeps_stack_from_handler());
}

int main(int argument_count, char **arguments) {
    if (argument_count == 1) {
        install_stack(0);
        CHECK_EQ(execl("/proc/self/exe", arguments[0], "after-exec", nullptr), 0);
    }
    set_signal_handler(SIGUSR1, install_stack, 0);
    run_in_thread(check_new_thread);
    CHECK_EQ(sigaltstack(&(stack_t){}, nullptr), 0); // it changes nothing
    CHECK(keeps_stack_from_handler());
    CHECK_EQ(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, nullptr), 0);
    CHECK(!keeps_stack_from_handler());
}
