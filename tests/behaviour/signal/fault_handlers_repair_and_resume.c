// A fault's handler runs on the faulting thread with the faulting address, and may block. When it
// returns the access is retried, or the thread continues with the registers that it changed.
#include "harness.h"

enum { THREAD_COUNT = 16, ROUND_COUNT = 20, PAGE_BYTES = 4096, UD2_BYTES = 2 };
static __thread char *volatile page;
static __thread volatile int fault_count;

static void unprotect_page(int sig, siginfo_t *info, void *context) {
    CHECK(info->si_addr == page + 8 && info->si_code == SEGV_ACCERR);
    usleep(100);
    CHECK_EQ(mprotect(page, PAGE_BYTES, PROT_READ | PROT_WRITE), 0);
    fault_count++;
}

static void emulate_increment(int sig, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    CHECK_EQ(info->si_addr, registers[REG_RIP]);
    registers[REG_RIP] += UD2_BYTES;
    registers[REG_RAX]++;
}

static void cause_faults(int i) {
    page = map_shared_memory(PAGE_BYTES);
    for (int round = 0; round < ROUND_COUNT; round++) {
        long value = round;
        CHECK_EQ(mprotect(page, PAGE_BYTES, PROT_NONE), 0);
        *(volatile char *)(page + 8) = 1;
        CHECK_EQ(fault_count, round + 1);
        __asm__ volatile("ud2" : "+a"(value));
        CHECK_EQ(value, round + 1);
    }
}

int main(void) {
    set_siginfo_handler(SIGSEGV, unprotect_page, 0);
    set_siginfo_handler(SIGILL, emulate_increment, 0);
    join_threads(start_threads(THREAD_COUNT, cause_faults));
}
