#include "preload/seccomp_filter.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

constexpr int UNKNOWN_FD = -1;

/* Of a call, we know beforehand only its number, and for stderr its first argument. */
static bool load_field(uint32_t offset, int number, int fd, uint32_t *value) {
    switch (offset) {
    case offsetof(struct seccomp_data, nr):
        return *value = number, true;
    case offsetof(struct seccomp_data, arch):
        return *value = AUDIT_ARCH_X86_64, true;
    case offsetof(struct seccomp_data, args):
        return *value = fd, fd != UNKNOWN_FD;
    case offsetof(struct seccomp_data, args) + sizeof(uint32_t):
        return *value = 0, fd != UNKNOWN_FD;
    default:
        return false;
    }
}

static bool allows_call(const struct sock_fprog *filter, int number, int fd) {
    uint32_t value = 0;
    for (const struct sock_filter *at = filter->filter; at < filter->filter + filter->len; at++) {
        switch (at->code) {
        case BPF_LD | BPF_W | BPF_ABS:
            if (!load_field(at->k, number, fd, &value))
                return false;
            break;
        case BPF_ALU | BPF_AND | BPF_K:
            value &= at->k;
            break;
        case BPF_JMP | BPF_JA:
            at += at->k;
            break;
        case BPF_JMP | BPF_JEQ | BPF_K:
            at += value == at->k ? at->jt : at->jf;
            break;
        case BPF_JMP | BPF_JGT | BPF_K:
            at += value > at->k ? at->jt : at->jf;
            break;
        case BPF_JMP | BPF_JGE | BPF_K:
            at += value >= at->k ? at->jt : at->jf;
            break;
        case BPF_JMP | BPF_JSET | BPF_K:
            at += value & at->k ? at->jt : at->jf;
            break;
        case BPF_RET | BPF_K:
            return at->k == SECCOMP_RET_ALLOW || at->k == SECCOMP_RET_LOG;
        default:
            return false;
        }
    }
    return false;
}

bool filter_allows_message(const struct sock_fprog *filter) {
    return allows_call(filter, SYS_write, 2);
}

bool filter_allows_calls(const struct sock_fprog *filter, const int numbers[]) {
    for (; *numbers >= 0; numbers++)
        if (!allows_call(filter, *numbers, UNKNOWN_FD))
            return false;
    return true;
}
