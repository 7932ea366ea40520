#include "preload/hooks/early.h"

#include "preload/hooks/next.h"
#include "preload/startup.h"
#include "runtime/base/atomic.h"
#include "runtime/base/platform.h"
#include "runtime/futex/priority_inheritance.h"

#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/syscall.h>

static void note_seccomp(bool strict, bool filtering, long filter) {
    if (strict || filtering)
        shim_note_filter(filtering ? (const struct sock_fprog *)filter : nullptr);
}

void early_note_call(const long words[7]) {
    int first = (int)words[1];
    if (words[0] == SYS_seccomp)
        note_seccomp(first == SECCOMP_SET_MODE_STRICT, first == SECCOMP_SET_MODE_FILTER, words[3]);
    else if (words[0] == SYS_prctl && first == PR_SET_SECCOMP)
        note_seccomp(words[2] == SECCOMP_MODE_STRICT, words[2] == SECCOMP_MODE_FILTER, words[3]);
    else if (words[0] == SYS_prctl && first == PR_SET_SYSCALL_USER_DISPATCH)
        shim_forbid_activation("the program traps system calls itself");
    else if (words[0] == SYS_pkey_alloc)
        shim_forbid_activation("the program uses protection keys");
    else if (words[0] == SYS_set_robust_list ||
             (words[0] == SYS_futex && is_futex_pi_operation(words[2]) &&
              !(words[2] & FUTEX_PRIVATE_FLAG)))
        shim_forbid_activation("the program's own locks need kernel thread ids");
    else if (words[0] == SYS_signalfd || words[0] == SYS_signalfd4)
        fetch_or(&platform.signals_read_by_descriptor, *(const uint64_t *)words[2]);
}

static int note_if_successful(int result, const long words[7]) {
    if (result >= 0)
        early_note_call(words);
    return result;
}

HOOK int prctl(int option, ...) {
    long words[7] = {SYS_prctl, option};
    va_list arguments;
    va_start(arguments, option);
    for (int i = 2; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    return note_if_successful(NEXT(prctl)(option, words[2], words[3], words[4], words[5]), words);
}

HOOK int chroot(const char *path) {
    shim_expect_chroot();
    return NEXT(chroot)(path);
}

HOOK int pkey_alloc(unsigned flags, unsigned rights) {
    return note_if_successful(NEXT(pkey_alloc)(flags, rights), (long[7]){SYS_pkey_alloc});
}

HOOK int signalfd(int fd, const sigset_t *signals, int flags) {
    return note_if_successful(NEXT(signalfd)(fd, signals, flags),
                              (long[7]){SYS_signalfd4, fd, (long)signals});
}
