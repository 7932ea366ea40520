// A thread that crashes ends the process by the signal for that crash, even with the signal masked
// or after a handler that raises it again. It dumps core if a process without threads would.
#include "harness.h"

static int *volatile null_pointer;

static void write_to_null(void) { *null_pointer = 1; }
static void execute_illegal_instruction(void) { __builtin_trap(); }
static void execute_breakpoint(void) { __asm__ volatile("int3"); }
static void divide_by_zero(void) {
    __asm__ volatile("xor %%ecx, %%ecx; div %%ecx" ::: "rax", "rcx", "rdx");
}
static void raise_sigsys(void) { raise(SIGSYS); }
static void raise_sigterm(void) { raise(SIGTERM); }
static void raise_sigkill(void) { raise(SIGKILL); }

static void read_past_file(void) {
    volatile char *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    (void)*page;
}

static void fault_while_masked(void) {
    set_signal_handler(SIGSEGV, handle_signal_noop, 0);
    mask_signal(SIG_BLOCK, SIGSEGV);
    write_to_null();
}

static void raise_again(int sig) { raise(sig); }

static void fault_then_raise(void) {
    set_signal_handler(SIGSEGV, raise_again, SA_RESETHAND);
    write_to_null();
}

static void overflow_without_alternate_stack(void) {
    set_signal_handler(SIGSEGV, handle_signal_noop, 0);
    __asm__ volatile("0: push %rax; jmp 0b");
}

static const struct {
    void (*crash)(void);
    int sig;
} crashes[] = {
    {write_to_null, SIGSEGV},      {execute_illegal_instruction, SIGILL},
    {execute_breakpoint, SIGTRAP}, {divide_by_zero, SIGFPE},
    {read_past_file, SIGBUS},      {abort, SIGABRT},
    {raise_sigsys, SIGSYS},        {raise_sigterm, SIGTERM},
    {raise_sigkill, SIGKILL},      {fault_while_masked, SIGSEGV},
    {fault_then_raise, SIGSEGV},   {overflow_without_alternate_stack, SIGSEGV},
};
static int crash_index;

static void sleep_and_crash(int i) {
    sleep_ms(1);
    crashes[crash_index].crash();
}

static void crash_in_thread(void) { run_in_thread(sleep_and_crash); }

static int dumps_core(void (*crash)(void)) {
    int status;
    CHECK(waitpid(start_child(crash), &status, 0) > 0 && WIFSIGNALED(status));
    return WCOREDUMP(status);
}

int main(void) {
    struct rlimit core;
    for (crash_index = 0; crash_index < ARRAY_SIZE(crashes); crash_index++) {
        int code = reap_child(start_child(crash_in_thread));
        CHECK(code == 128 + crashes[crash_index].sig, "crash %d ended with %d", crash_index, code);
    }
    crash_index = 0;
    CHECK_EQ(getrlimit(RLIMIT_CORE, &core), 0);
    set_soft_limit(RLIMIT_CORE, core.rlim_max < 1 << 20 ? core.rlim_max : 1 << 20);
    CHECK_EQ(dumps_core(crash_in_thread), dumps_core(write_to_null));
}
