// No blocking call uses more of its thread's stack than a small, fixed amount.
// flags: -Wl,-z,now
#include "support/blocking_calls.h"

enum { FILL_SIZE = 8192, FILL_BYTE = 0x5a, MAX_STACK_USE = 2048, OWN_FRAME_SIZE = 64 };
static const struct blocking_call *call;
static volatile char *bottom;

static void fill_stack_and_block(int i) {
    char *stack_pointer;
    __asm__ volatile("mov %%rsp, %0" : "=r"(stack_pointer));
    for (volatile char *cursor = stack_pointer - FILL_SIZE; cursor < stack_pointer - OWN_FRAME_SIZE;
         cursor++)
        *cursor = FILL_BYTE;
    STORE(bottom, stack_pointer - FILL_SIZE);
    announce_blocking();
    call->block();
}

int main(void) {
    prepare_blocking_calls();
    set_signal_handler(SIGUSR1, handle_signal_noop, 0);
    for (call = blocking_calls; call < blocking_calls + ARRAY_SIZE(blocking_calls); call++) {
        thread_group group = start_threads(1, fill_stack_and_block);
        wait_until_blocked(1);
        int untouched_size = 0;
        while (bottom[untouched_size] == FILL_BYTE)
            untouched_size++;
        CHECK(FILL_SIZE - untouched_size <= MAX_STACK_USE, "%s used %d bytes", call->name,
              FILL_SIZE - untouched_size);
        CHECK_EQ(pthread_kill(group.threads[0].id, SIGUSR1), 0);
        join_threads(group);
    }
}
