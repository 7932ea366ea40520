// A FUTEX_WAKE issued by an inline syscall instruction wakes a thread waiting through syscall().
#include "harness.h"
#include <linux/futex.h>

enum { THREAD_COUNT = 40 };
static int words[THREAD_COUNT];

static void wake_inline(int *address) {
    long rax = SYS_futex;
    __asm__ volatile("syscall"
                     : "+a"(rax)
                     : "D"(address), "S"(FUTEX_WAKE_PRIVATE), "d"(1)
                     : "rcx", "r11", "memory");
}

static void set_and_wake(int i) {
    STORE(words[i], 1);
    wake_inline(&words[i]);
}

static void wait_then_wake_next(int i) {
    announce_blocking();
    while (!LOAD(words[i]))
        syscall(SYS_futex, &words[i], FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
    if (i + 1 < THREAD_COUNT)
        set_and_wake(i + 1);
}

int main(void) {
    thread_group group = start_threads(THREAD_COUNT, wait_then_wake_next);
    wait_until_blocked(THREAD_COUNT);
    set_and_wake(0);
    join_threads(group);
}
