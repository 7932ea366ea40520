// Neither a system call nor an action of another thread writes below a thread's stack pointer.
//
// flags: -Wl,-z,now
// may print: using kernel threads: the program installs a seccomp filter
#include "harness.h"
#include "support/filters.h"

constexpr int STACK_SIZE = 16 << 10;
constexpr int ALLOWED_BYTES = 128; // for return addresses
constexpr char FILL_BYTE = 0x5a;
static int started, stop_requested;
static pid_t spinner_id;

typedef long stack_function(long number, void *argument, ...);
long call_on_stack(long number, void *argument, stack_function *function, char *stack_top);
stack_function make_inline_call, spin_until_set;
__asm__(".pushsection .text\n"
        "call_on_stack: push %rbx; mov %rsp, %rbx; lea -16(%rcx), %rsp; mov %rdx, %r11\n"
        "    xor %edx, %edx; xor %eax, %eax; call *%r11; mov %rbx, %rsp; pop %rbx; ret\n"
        "make_inline_call: mov %rdi, %rax; mov %rsi, %rdi; xor %esi, %esi; syscall; ret\n"
        "spin_until_set: movl $1, (%rdi)\n"
        "1:  pause; cmpl $0, (%rsi); je 1b; xor %eax, %eax; ret\n"
        ".popsection");

static void check_stack_use(stack_function *function, long number, void *argument) {
    char *stack = memset(aligned_alloc(16, STACK_SIZE), FILL_BYTE, STACK_SIZE);
    CHECK(call_on_stack(number, argument, function, stack + STACK_SIZE) >= 0);
    for (int i = 0; i < STACK_SIZE - ALLOWED_BYTES; i++)
        CHECK(stack[i] == FILL_BYTE, "call %ld wrote %d bytes deep", number, STACK_SIZE - i);
    free(stack);
}

static void check_calls(int) {
    stack_function *functions[] = {make_inline_call, (stack_function *)(void (*)(void))syscall};
    for (int i = 0; i < ARRAY_SIZE(functions); i++) {
        check_stack_use(functions[i], SYS_getppid, nullptr);
        check_stack_use(functions[i], SYS_sched_yield, nullptr);
        check_stack_use(functions[i], SYS_nanosleep, &(struct timespec){.tv_nsec = 1'000'000});
    }
}

static void compute(int) {
    STORE(spinner_id, gettid());
    check_stack_use(spin_until_set, (long)&started, &stop_requested);
}

static void sleep_across_action(int) {
    announce_blocking();
    check_stack_use(make_inline_call, SYS_nanosleep, &(struct timespec){.tv_nsec = 150'000'000});
}

static void lower_priority(void) { CHECK_EQ(setpriority(PRIO_PROCESS, spinner_id, 19), 0); }
static void install_filter(void) { forbid_syscall_in_all_threads(SYS_acct); }

int main(void) {
    join_threads(start_threads(4, check_calls));
    check_calls(0);
    void (*const actions[])(void) = {lower_priority, install_filter};
    for (int i = 0; i < ARRAY_SIZE(actions); i++) {
        started = stop_requested = 0;
        thread_group sleeper = start_threads(1, sleep_across_action);
        wait_until_blocked(1);
        thread_group spinner = start_threads(1, compute);
        while (!LOAD(started))
            sleep_ms(1);
        actions[i]();
        sleep_ms(20);
        STORE(stop_requested, 1);
        join_threads(spinner);
        join_threads(sleeper);
    }
}
