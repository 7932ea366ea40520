// A syscall instruction that blocks, in the program or in libc, leaves its argument registers, the
// vector registers (in libc, the xmm ones) and the 128 bytes below the stack pointer as they were.
//
// flags: -ldl
#include "harness.h"
#include <dlfcn.h>

enum { THREAD_COUNT = 16, ROUND_COUNT = 4 };
struct state {
    char vector[32][64];
    long red_zone[16], argument[6];
};
static void *sites[2];
static int sockets[THREAD_COUNT][2];

// Takes its arguments as libc's syscall() does; like it, touches nothing else.
extern char own_site[];
__asm__(".pushsection .text; own_site: .cfi_startproc; mov %rdi, %rax; mov %rsi, %rdi; mov %rdx, "
        "%rsi; mov %rcx, %rdx;"
        "mov %r8, %r10; mov %r9, %r8; mov 8(%rsp), %r9; syscall; ret; .cfi_endproc; .popsection");

// clang-format off
#define FOR_EACH(list, text) ".irp n," list "\n" text "\n.endr\n"
#define LOW_REGISTERS "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define ALL_REGISTERS LOW_REGISTERS ",16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"
// Loads *in into the registers and the site's red zone, calls the site, and stores them all in *out.
#define CALL_WITH_STATE(list, move, reg) __asm__ volatile( \
    "sub $136, %%rsp; push 2216(%1)\n" FOR_EACH(list, move " \\n*64(%1), %%" reg "\\n") \
    FOR_EACH(LOW_REGISTERS, "mov 2048+\\n*8(%1), %%rcx; mov %%rcx, \\n*8-136(%%rsp)") \
    "mov %%rax, %%rdi; mov 2176(%1), %%rsi; mov 2184(%1), %%rdx; mov 2192(%1), %%rcx; mov 2200(%1), %%r8; mov 2208(%1), %%r9\n" \
    "call *%3\n" FOR_EACH(LOW_REGISTERS, "mov \\n*8-136(%%rsp), %%rcx; mov %%rcx, 2048+\\n*8(%2)") FOR_EACH(list, move " %%" reg "\\n, \\n*64(%2)") \
    "mov %%rdi, 2176(%2); mov %%rsi, 2184(%2); mov %%rdx, 2192(%2); mov %%r10, 2200(%2); mov %%r8, 2208(%2); mov %%r9, 2216(%2)\n" \
    "add $144, %%rsp" : "+a"(result) : "r"(in), "r"(out), "r"(site) : "rdi", "rsi", "rdx", "rcx", "r8", "r9", "r10", "r11", "memory")
// clang-format on

// Not inlined, so its callers already expect the vector registers to change.
__attribute__((noipa)) static long read_with_state(void *site, struct state *in,
                                                   struct state *out) {
    long result = SYS_read;
    // NOLINTBEGIN(bugprone-branch-clone): the check ignores the assembly text
    if (site == own_site && __builtin_cpu_supports("avx512f"))
        CALL_WITH_STATE(ALL_REGISTERS, "vmovups", "zmm");
    else if (site == own_site && __builtin_cpu_supports("avx"))
        CALL_WITH_STATE(LOW_REGISTERS, "vmovups", "ymm");
    else
        CALL_WITH_STATE(LOW_REGISTERS, "movups", "xmm");
    // NOLINTEND(bugprone-branch-clone)
    return result;
}

static void check_registers(int i) {
    for (unsigned round = 0, seed = i + 1; round < ROUND_COUNT; round++) {
        struct state in, out;
        char byte, *in_bytes = (char *)&in, *out_bytes = (char *)&out;
        for (size_t k = 0; k < sizeof in; k++)
            in_bytes[k] = rand_r(&seed);
        in.argument[0] = sockets[i][0], in.argument[1] = (long)&byte, in.argument[2] = 1;
        out = in;
        announce_blocking();
        CHECK(read_with_state(sites[round % 2], &in, &out) == 1 && byte == i);
        for (size_t k = 0; k < sizeof in; k++)
            CHECK(in_bytes[k] == out_bytes[k], "site %u changed byte %zu of the state", round % 2,
                  k);
    }
}

int main(void) {
    sites[0] = own_site;
    CHECK((sites[1] =
               dlsym(dlopen("libc.so.6", RTLD_NOW), "syscall"))); // libc's own, not a wrapper of it
    for (int i = 0; i < THREAD_COUNT; i++)
        open_unix_pair(sockets[i]);
    thread_group group = start_threads(THREAD_COUNT, check_registers);
    for (int round = 0; round < ROUND_COUNT; round++) {
        wait_until_blocked(THREAD_COUNT);
        for (int i = 0; i < THREAD_COUNT; i++)
            write_byte(sockets[i][1], i);
    }
    join_threads(group);
}
