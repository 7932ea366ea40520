/* A descriptor in the set of one of two slots, which only that slot's owner polls by itself. */
#include "runtime/io/poller.h"

#include "tests/model/sockets.h"

constexpr char BYTE = 'b';

static PER_ACTIVATION bool has_read;

static void read_one_byte(struct thread *self) { require(read_byte(self) == BYTE); }

static void read_and_record(struct thread *self) {
    read_one_byte(self);
    store_release(&has_read, true);
}

static void block_until_read(struct thread *self) { block_until(self, &has_read); }

static void read_and_block(struct thread *self) {
    read_one_byte(self);
    block_until_read(self);
}

static void start_saturated_group(void) {
    start_runtime(2, WITHOUT_TICKS);
    assign_all_slots();
    mock_frontier = -1U;
    pollers_grow();
    slots.groups->is_saturated = true;
}

static void park_reader(void (*body)(struct thread *)) {
    descriptor_peek(socket_fd)->edges = 0; /* so that this wait moves it, unless it is the first */
    spawn_thread(body);
    wait_for_quiescence();
}

static struct file *open_socket_in_slot_set(void (*reader)(struct thread *)) {
    struct file *file = open_socket();
    park_reader(read_one_byte);
    file_receive(file, BYTE);
    wait_for_quiescence();
    park_reader(reader);
    require(descriptor_peek(socket_fd)->poller_index >= MAX_GROUPS);
    return file;
}

/* With one carrier blocked, the other takes the first event and goes back to sleep. */
SCENARIO(slot_set_against_sleep, 2) {
    start_saturated_group();
    struct file *first = open_socket_in_slot_set(read_one_byte);
    struct file *second = open_socket_in_slot_set(read_and_record);
    spawn_thread(block_until_read);
    wait_for_quiescence();
    explore_from_here();
    file_receive(first, BYTE);
    task_wait(is_set, &never, deadline_after(SECOND));
    file_receive(second, BYTE);
    check_final_state();
}

/* The carrier that takes the first event blocks, and the other sleeps on until the second. */
SCENARIO(slot_set_against_blocked_carrier, 2) {
    start_saturated_group();
    struct file *first = open_socket_in_slot_set(read_and_block);
    struct file *second = open_socket_in_slot_set(read_and_record);
    explore_from_here();
    file_receive(first, BYTE);
    task_wait(is_set, &never, deadline_after(SECOND));
    file_receive(second, BYTE);
    check_final_state();
}
