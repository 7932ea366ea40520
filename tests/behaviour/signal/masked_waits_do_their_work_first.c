// If the mask of io_uring_enter or io_pgetevents unblocks a pending signal, the call still submits
// its requests and returns the events that are ready. io_pgetevents then always runs the handler,
// and io_uring_enter only if it would have waited.
#include "harness.h"
#include "support/ring.h"
#include <linux/aio_abi.h>

static const uint64_t empty_mask;
static bool signals_process, uses_extended_argument;
static int handled_count;

static void count_signal(int number) { ADD(handled_count, 1); }

static void send_signal(void) {
    CHECK_EQ(signals_process ? kill(getpid(), SIGUSR1) : raise(SIGUSR1), 0);
}

static void expect_handled_count(int expected) {
    CHECK_EQ(__atomic_exchange_n(&handled_count, 0, __ATOMIC_SEQ_CST), expected);
    CHECK(is_masked(SIGUSR1));
    CHECK_EQ(is_pending(SIGUSR1), !expected);
}

static long enter_ring(struct ring *ring, unsigned request_count, unsigned completion_count) {
    struct io_uring_getevents_arg extended = {(uintptr_t)&empty_mask, sizeof empty_mask};
    *ring->entry = (struct io_uring_sqe){.opcode = IORING_OP_NOP};
    ADD(*(unsigned *)(ring->queues + ring->params.sq_off.tail), request_count);
    if (uses_extended_argument)
        return syscall(SYS_io_uring_enter, ring->fd, request_count, completion_count,
                       IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &extended, sizeof extended);
    return syscall(SYS_io_uring_enter, ring->fd, request_count, completion_count,
                   IORING_ENTER_GETEVENTS, &empty_mask, sizeof empty_mask);
}

static void check_ring(int index) {
    struct ring ring = make_ring();
    send_signal();
    CHECK_EQ(enter_ring(&ring, 1, 1), 1);
    expect_handled_count(0);
    CHECK_EQ(wait_for_completion(&ring), 0);

    CHECK_EQ(enter_ring(&ring, 1, 2), 1);
    expect_handled_count(1);
    CHECK_EQ(wait_for_completion(&ring), 0);

    send_signal();
    CHECK_ERRNO(enter_ring(&ring, 0, 1), EINTR);
    expect_handled_count(1);
}

static long get_event(aio_context_t context) {
    struct io_event event;
    uintptr_t mask_argument[] = {(uintptr_t)&empty_mask, sizeof empty_mask};
    return syscall(SYS_io_pgetevents, context, 1L, 1L, &event, nullptr, mask_argument);
}

static void check_aio(int index) {
    aio_context_t context = 0;
    if (syscall(SYS_io_setup, 1, &context))
        SKIP("no io_setup");
    struct iocb request = {.aio_lio_opcode = IOCB_CMD_PREAD, .aio_fildes = memfd_create("aio", 0)};
    CHECK_EQ(syscall(SYS_io_submit, context, 1L, &(struct iocb *){&request}), 1);
    send_signal();
    CHECK_EQ(get_event(context), 1);
    expect_handled_count(1);

    send_signal();
    CHECK_ERRNO(get_event(context), EINTR);
    expect_handled_count(1);
}

int main(void) {
    set_signal_handler(SIGUSR1, count_signal, SA_RESTART);
    mask_signal(SIG_BLOCK, SIGUSR1);
    for (int variant = 0; variant < 4; variant++) {
        signals_process = variant & 1;
        uses_extended_argument = variant & 2;
        run_in_thread(check_aio);
        run_in_thread(check_ring);
    }
    check_aio(0);
    check_ring(0);
}
