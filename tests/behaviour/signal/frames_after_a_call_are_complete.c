// A handler that runs as a call returns gets the frame that it gets before the first thread. It
// starts with the default floating-point modes, and its changes to the frame take effect.
//
// flags: -lm
#include "harness.h"
#include <fenv.h>
#include <ucontext.h>

constexpr int ROUND_COUNT = 5;
constexpr long EDITED_RESULT = 77;
constexpr unsigned MXCSR_ROUNDING_BITS = 0x6000;
constexpr unsigned MXCSR_UPWARD = 0x4000;

static struct frame_layout {
    unsigned long flags;
    greg_t segments;
    uint32_t software_words[6]; // the XSAVE area's magic number, sizes and features
} observed, expected;

static void inspect_frame(int number, siginfo_t *info, void *argument) {
    ucontext_t *context = argument;
    greg_t *registers = context->uc_mcontext.gregs;
    observed = (struct frame_layout){context->uc_flags, registers[REG_CSGSFS]};
    memcpy(observed.software_words, (char *)context->uc_mcontext.fpregs + 464, 20);
    CHECK(registers[REG_RAX] == 0 && registers[REG_RDI] == getpid() &&
          registers[REG_RSI] == number);
    CHECK(!memcmp((char *)registers[REG_RIP] - 2, "\x0f\x05", 2));
    CHECK(!memcmp(&registers[REG_OLDMASK], &context->uc_sigmask, sizeof(greg_t)));
    CHECK_EQ(fegetround(), FE_TONEAREST);
    CHECK_EQ(__builtin_ia32_stmxcsr() & MXCSR_ROUNDING_BITS, 0);
    CHECK_EQ(context->uc_mcontext.fpregs->mxcsr & MXCSR_ROUNDING_BITS, MXCSR_UPWARD);
    context->uc_mcontext.fpregs->mxcsr |= MXCSR_ROUNDING_BITS;
    registers[REG_RAX] = EDITED_RESULT;
}

static void send_signal(void) {
    fesetround(FE_UPWARD);
    CHECK_EQ(kill(getpid(), SIGUSR1), EDITED_RESULT);
    CHECK_EQ(fegetround(), FE_UPWARD); // reads the x87 control word
    CHECK_EQ(__builtin_ia32_stmxcsr() & MXCSR_ROUNDING_BITS, MXCSR_ROUNDING_BITS);
}

static void check_frames(int index) {
    mask_signal(SIG_UNBLOCK, SIGUSR1);
    for (int round = 0; round < ROUND_COUNT; round++) {
        send_signal();
        CHECK(!memcmp(&observed, &expected, sizeof expected), "round %d", round);
    }
}

static void signal_onto_inaccessible_stack(void) {
    constexpr size_t SIZE = 1 << 16;
    run_in_thread(check_frames);
    check_frames(0);
    stack_t stack = {.ss_sp = mmap(nullptr, SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                     .ss_size = SIZE};
    CHECK_EQ(sigaltstack(&stack, nullptr), 0);
    set_soft_limit(RLIMIT_CORE, 0);
    kill(getpid(), SIGUSR1);
}

int main(void) {
    set_siginfo_handler(SIGUSR1, inspect_frame, SA_ONSTACK);
    send_signal();
    expected = observed;
    mask_signal(SIG_BLOCK, SIGUSR1);
    CHECK_EQ(reap_child(start_child(signal_onto_inaccessible_stack)), 128 + SIGSEGV);
}
