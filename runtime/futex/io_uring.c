#include "runtime/futex/io_uring.h"

#include "runtime/memory/submission_queue.h"

/* Debian 12's headers lack these. */
constexpr uint8_t OPCODE_FUTEX_WAIT = 51;
constexpr uint8_t OPCODE_FUTEX_WAITV = 53;
constexpr uint32_t SETUP_NO_MMAP = 1 << 14;

static bool is_futex_opcode(uint8_t opcode) {
    return opcode >= OPCODE_FUTEX_WAIT && opcode <= OPCODE_FUTEX_WAITV;
}

bool io_uring_call_may_submit(const struct call *call, bool (*matches)(uint8_t opcode)) {
    uint32_t count = call->arg[1];
    int fd = call->arg[3] & IORING_ENTER_REGISTERED_RING ? ANY_RING : (int)call->arg[0];
    return call->number == SYS_io_uring_enter && count &&
           submission_queue_may_hold(fd, count, matches);
}

bool io_uring_call_may_use_futexes(const struct call *call) {
    struct io_uring_params parameters;
    /* A polled ring submits without a system call, and the others' entries cannot be found. */
    if (call->number == SYS_io_uring_setup)
        return copy_in(&parameters, call->arg[1]) &&
               parameters.flags & (IORING_SETUP_SQPOLL | SETUP_NO_MMAP);
    return io_uring_call_may_submit(call, is_futex_opcode);
}

void io_uring_note_setup(const struct call *call, long result) {
    struct io_uring_params parameters;
    if (result >= 0 && copy_in(&parameters, call->arg[1]))
        submission_queue_note_setup((int)result, &parameters);
}

bool io_uring_has_used_futexes(void) {
    return submission_queue_may_hold(ANY_RING, UINT32_MAX, is_futex_opcode);
}
