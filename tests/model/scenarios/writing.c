/* A write that takes several attempts, against the close and reuse of its number in each phase. */
#include "tests/model/sockets.h"

constexpr int BYTE_COUNT = 2;

static PER_ACTIVATION struct file *first, *successor;
static PER_ACTIVATION long result;

static void write_parked(struct thread *self) { result = write_bytes(self, BYTE_COUNT, false); }
static void write_blocked(struct thread *self) { result = write_bytes(self, BYTE_COUNT, true); }
static void drain_first(void *unused) { file_add_room(first); }
static bool has_first_byte(const void *unused) { return file_count_written(first); }

static void start_with_room_for_one_byte(void) {
    start_runtime(1, WITHOUT_TICKS);
    assign_all_slots();
    first = open_socket();
    file_add_room(first);
}

/* Ends when the write has. All its bytes must be in one file, and the first must be closed. */
static void reuse_number(void) {
    close_socket();
    successor = open_socket();
    for (int i = 0; i < BYTE_COUNT; i++)
        file_add_room(successor);
    drain_first(nullptr);
    check_final_state();
    int first_count = file_count_written(first);
    int successor_count = file_count_written(successor);
    require(!first_count || !successor_count);
    require(first_count + successor_count == (result == -EBADF ? 0 : BYTE_COUNT));
    require(result == -EBADF || result == BYTE_COUNT);
    require(!file_references(first));
}

/* Before the reference, between it and the first attempt, or after that. */
SCENARIO(start_of_write_against_close, 3) {
    start_with_room_for_one_byte();
    explore_from_here();
    spawn_thread(write_parked);
    reuse_number();
}

/* Between two attempts, in the second, or while it arms its reference and parks. */
SCENARIO(partial_write_against_close, 3) {
    start_with_room_for_one_byte();
    explore_from_here();
    spawn_thread(write_parked);
    task_wait(has_first_byte, nullptr, NEVER);
    reuse_number();
    require(file_count_written(first) == BYTE_COUNT);
}

/* While it is parked, woken, in its last attempt, or releasing its reference. */
SCENARIO(end_of_write_against_close, 3) {
    start_with_room_for_one_byte();
    spawn_thread(write_parked);
    wait_for_quiescence();
    explore_from_here();
    task_start(drain_first, nullptr);
    reuse_number();
    require(file_count_written(first) == BYTE_COUNT);
}

/* An attempt that blocks its carrier is interrupted, and the call goes on. */
SCENARIO(blocked_write_against_close, 3) {
    start_with_room_for_one_byte();
    explore_from_here();
    spawn_thread(write_blocked);
    reuse_number();
}
