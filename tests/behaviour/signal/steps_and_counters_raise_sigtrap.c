// A thread that single-steps itself gets a SIGTRAP after each instruction, also across a system
// call that blocks or runs a handler. A perf counter's SIGTRAP can be blocked, and is the thread's.
#include "harness.h"
#include <linux/perf_event.h>
#include <sys/utsname.h>

constexpr int TRAP_FLAG = 0x100;
constexpr int TRAP_BY_PERF = 6;
static thread_local volatile int step_count, counter_trap_count, usr1_count;

static void count_trap(int number, siginfo_t *info, void *context) {
    if (info->si_code == TRAP_BY_PERF) {
        counter_trap_count++;
        return;
    }
    CHECK_EQ(info->si_code, TRAP_TRACE);
    CHECK_EQ(info->si_addr, ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP]);
    step_count++;
}

static void count_usr1(int number) { usr1_count++; }

#define CHANGE_FLAGS(operation, operand)                                                \
    __asm__ volatile("lea -128(%%rsp), %%rsp; pushf; " operation " %0, (%%rsp); popf; " \
                     "lea 128(%%rsp), %%rsp" ::"i"(operand)                             \
                     : "memory", "cc")

static void step_through_calls(int index) {
    for (int round = 0; round < 3; round++) { // vtshim patches a site at its first call
        long result = SYS_getpid;
        CHANGE_FLAGS("orq", TRAP_FLAG);
        __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
        int error = usleep(100) | raise(SIGUSR1);
        int count_after_calls = step_count;
        __asm__ volatile("nop" ::: "memory");
        CHANGE_FLAGS("andq", ~TRAP_FLAG);
        CHECK(result == getpid() && !error && usr1_count == round + 1);
        CHECK(step_count > count_after_calls, "stepping has ended");
    }
}

static void block_counter_trap(int index) {
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attributes,
                                         .config = PERF_COUNT_SW_PAGE_FAULTS,
                                         .sample_period = 1,
                                         .exclude_kernel = true,
                                         .remove_on_exec = true,
                                         .sigtrap = true};
    volatile char *page = map_shared_memory(1);
    mask_signal(SIG_BLOCK, SIGTRAP);
    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
    if (fd < 0)
        return;
    *page = 1;
    WAIT_UNTIL(is_pending(SIGTRAP));
    CHECK(!close(fd) && !counter_trap_count);
    mask_signal(SIG_UNBLOCK, SIGTRAP);
    CHECK_EQ(counter_trap_count, 1);
}

int main(void) {
    struct utsname system;
    set_siginfo_handler(SIGTRAP, count_trap, SA_RESTART);
    set_signal_handler(SIGUSR1, count_usr1, 0);
    run_in_thread(step_through_calls);
    CHECK_EQ(uname(&system), 0);
    if (strverscmp(system.release, "5.18") >= 0) // earlier ones force the signal
        run_in_thread(block_counter_trap);
}
