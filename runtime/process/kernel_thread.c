#include "runtime/process/kernel_thread.h"

#include "runtime/base/kernel.h"
#include "runtime/futex/robust.h"
#include "runtime/io/internal_fd.h"
#include "runtime/sched/registry.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/prctl.h>
#include <sys/stat.h>

void kernel_thread_install(const struct thread *self) {
    stack_t stack = self->signal.stack;
    stack.ss_flags |= stack.ss_size ? 0 : SS_DISABLE;
    carrier_disable_trap();
    kernel(sigaltstack, &stack, nullptr);
    robust_list_register(self);
    if (self->futex.exit_word)
        kernel(set_tid_address, self->futex.exit_word);
    if (self != get_main_thread())
        kernel(prctl, PR_SET_NAME, self->name);
}

void kernel_thread_uninstall(const struct thread *self) {
    struct carrier *carrier = carrier_self();
    if (self != get_main_thread()) {
        kernel(set_tid_address, &carrier->tid);
        /* The carrier of an unbound thread outlives the thread's memory. */
        if (!self->sched.binding)
            kernel(set_robust_list, nullptr, sizeof(struct robust_list_head));
    }
    carrier_initialize(carrier);
}

bool process_calls_are_allowed(void) {
    int fd = internal_fd_acquire(INTERNAL_CLOCK);
    struct stat status;
    uint32_t *exit_word = nullptr;
    bool allowed =
        !kernel(newfstatat, fd, "", &status, AT_EMPTY_PATH) && !kernel(lseek, fd, 0, SEEK_CUR) &&
        kernel(pread64, fd, nullptr, 0, 0) == -ESPIPE && !kernel(sigaltstack, nullptr, nullptr) &&
        (kernel(prctl, PR_GET_TID_ADDRESS, &exit_word) || kernel(set_tid_address, exit_word) > 0);
    internal_fd_release();
    return allowed;
}
