#include "runtime/process/id_lease.h"

#include "runtime/base/kernel.h"
#include "runtime/io/internal_fd.h"
#include "runtime/sched/registry.h"

#include <fcntl.h>
#include <linux/aio_abi.h>

/* Part of the protocol between processes, which may run different versions of vtshim. */
constexpr off_t FIRST_LOCK_OFFSET = 0x7674'7368'0000'0000;

static long control_lock(enum internal_fd which, int command, struct flock *lock) {
    long error = kernel(fcntl, internal_fd_acquire(which), command, lock);
    internal_fd_release();
    return error;
}

static struct flock describe_blocks(int first, int count) {
    return (struct flock){.l_type = F_WRLCK, .l_start = FIRST_LOCK_OFFSET + first, .l_len = count};
}

int id_lease_acquire(int preferred) {
    for (int step = 0; step < ID_BLOCK_COUNT; step++) {
        int block = (preferred + step) % ID_BLOCK_COUNT;
        if (registry_has_block(block))
            continue;
        struct flock lock = describe_blocks(block, 1);
        long error = control_lock(INTERNAL_CLOCK, F_OFD_SETLK, &lock);
        if (error != -EAGAIN)
            return error ? -1 : block;
    }
    return -1;
}

bool id_lease_is_exclusive(void) {
    struct flock lock = describe_blocks(0, ID_BLOCK_COUNT);
    return !control_lock(INTERNAL_WAKE_UP, F_OFD_GETLK, &lock) && lock.l_type == F_WRLCK;
}

/*
 * A pending asynchronous poll holds a reference to the description, and this one asks for no event.
 * Its context belongs to the address space: no close reaches it, and no child inherits it.
 */
void id_lease_detach(void) {
    aio_context_t context = 0;
    struct iocb request = {.aio_lio_opcode = IOCB_CMD_POLL,
                           .aio_fildes = internal_fd_acquire(INTERNAL_CLOCK)};
    if (!kernel(io_setup, 1, &context))
        kernel(io_submit, context, 1, (struct iocb *[]){&request});
    internal_fd_release();
}
