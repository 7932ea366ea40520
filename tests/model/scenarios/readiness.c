/* A read that would block, against arriving bytes and against close. */
#include "tests/model/sockets.h"

#include <sys/stat.h>

constexpr int OLD = 'o';
constexpr int NEW_OWNERS = 'n';

static PER_ACTIVATION struct file *file;

static void read_old(struct thread *self) { require(read_byte(self) == OLD); }
static void read_new(struct thread *self) { require(read_byte(self) == NEW_OWNERS); }
static void send_old(void *unused) { file_receive(file, OLD); }

static void start_with_socket(unsigned parallelism) {
    start_runtime(parallelism, WITHOUT_TICKS);
    assign_all_slots();
    file = open_socket();
}

static void read_old_twice(struct thread *self) {
    read_old(self);
    read_old(self);
}

/* For the second read the descriptor is registered already, so nothing reports an edge again. */
SCENARIO(read_against_edges, 3) {
    start_with_socket(2);
    spawn_thread(read_old_twice);
    wait_for_quiescence();
    explore_from_here();
    send_old(nullptr);
    send_old(nullptr);
    check_final_state();
}

SCENARIO(one_edge_serves_two_readers, 3) {
    start_with_socket(1);
    spawn_thread(read_old);
    wait_for_quiescence();
    explore_from_here();
    spawn_thread(read_old);
    send_old(nullptr);
    send_old(nullptr);
    check_final_state();
}

/* A blocked read keeps its file, and never meets the number's next owner. */
SCENARIO(readiness_against_close, 3) {
    start_with_socket(1);
    spawn_thread(read_old);
    wait_for_quiescence();
    explore_from_here();
    task_start(send_old, nullptr);
    close_socket();
    file_receive(open_socket(), NEW_OWNERS);
    check_final_state();
    require(!file_references(file));
}

static void read_any_byte(struct thread *self) {
    long result = read_byte(self);
    require(result == OLD || result == NEW_OWNERS || result == -EBADF);
}

/* This read may start on either side of the close. It must end, and leave the number usable. */
SCENARIO(start_of_read_against_close, 3) {
    start_with_socket(1);
    explore_from_here();
    spawn_thread(read_any_byte);
    close_socket();
    struct file *successor = open_socket();
    send_old(nullptr);
    file_receive(successor, NEW_OWNERS);
    check_final_state();
    spawn_thread(read_new);
    wait_for_quiescence();
    file_receive(successor, NEW_OWNERS);
    check_final_state();
    require(!file_references(file));
}

/* The same, but no later call returns the number, which would reset it and wake its waiters. */
SCENARIO(start_of_read_against_dup2, 3) {
    int source;
    start_with_socket(1);
    struct file *successor = file_open(&source);
    explore_from_here();
    spawn_thread(read_any_byte);
    struct call call = {.words = {SYS_dup2, source, socket_fd}, .self = thread_self()};
    require(sys_dup2(&call) == socket_fd);
    send_old(nullptr);
    file_receive(successor, NEW_OWNERS);
    check_final_state();
    require(!file_references(file));
}

/* An event that a carrier has taken from the kernel must not count for the number's next file. */
SCENARIO(event_against_reuse, 3) {
    start_with_socket(1);
    spawn_thread(read_old);
    wait_for_quiescence();
    send_old(nullptr);
    check_final_state();
    explore_from_here();
    send_old(nullptr);
    close_socket();
    open_socket();
    uint32_t edges = descriptor_peek(socket_fd)->edges;
    check_final_state();
    require(descriptor_peek(socket_fd)->edges == edges);
}

static void classify_file(struct thread *self) {
    call_acquire_file(&(struct call){.words = {SYS_read, socket_fd}, .self = self}, 0);
    file_refs_release(self);
}

/* What a call learns about the old file must not stay with the number. */
SCENARIO(classification_against_dup2, 3) {
    int source;
    start_runtime(1, WITHOUT_TICKS);
    assign_all_slots();
    file_set_mode(file_open(&socket_fd), S_IFREG);
    file_set_mode(file_open(&source), S_IFIFO);
    explore_from_here();
    spawn_thread(classify_file);
    struct call call = {.words = {SYS_dup2, source, socket_fd}, .self = thread_self()};
    require(sys_dup2(&call) == socket_fd);
    check_final_state();
    require(descriptor_peek(socket_fd)->kind != KIND_FILE);
}
