#include "tests/model/sockets.h"

#include "runtime/io/fd_lifetime.h"

PER_ACTIVATION int socket_fd;

struct file *open_socket(void) {
    struct file *opened = file_open(&socket_fd);
    descriptor_created_private(socket_fd, KIND_TCP, false);
    return opened;
}

void close_socket(void) {
    struct call call = {.words = {SYS_close, socket_fd}, .self = thread_self()};
    require(sys_close(&call) == 0);
}

static long run_to_completion(struct call *call, enum direction direction, bool blocks_in_kernel) {
    struct iovec buffer = {(void *)call->arg[1], call->arg[2]};
    long result;
    do {
        struct transfer transfer;
        store_seq_cst(&call->self->sched.pending_work, 0);
        transfer_begin(&transfer, call, direction, &buffer, 1);
        transfer_set_attempt(&transfer, direction == READING ? SYS_recvfrom : SYS_sendto,
                             call->arg[1], call->arg[2], MSG_DONTWAIT, 0, 0);
        result = !is_socket_kind(transfer.kind) ? call_kernel_on_files(call)
                 : blocks_in_kernel             ? transfer_in_kernel(call, &transfer, PIN_NONE)
                                                : transfer_run(call, &transfer);
    } while (is_restart(result));
    file_refs_release(call->self);
    return result;
}

long read_byte(struct thread *self) {
    char byte = 0;
    struct call call = {.words = {SYS_read, socket_fd, (long)&byte, 1}, .self = self};
    long result = run_to_completion(&call, READING, false);
    return result == 1 ? byte : result;
}

long write_bytes(struct thread *self, long byte_count, bool blocks_in_kernel) {
    struct call call = {.words = {SYS_sendto, socket_fd, 0, byte_count}, .self = self};
    return run_to_completion(&call, WRITING, blocks_in_kernel);
}
