/* Threads and descriptors that move between two groups of one slot each. */
#include "runtime/io/poller.h"
#include "runtime/sched/balance.h"
#include "tests/model/sockets.h"

constexpr char BYTE = 'b';

static PER_ACTIVATION bool has_run;
static PER_ACTIVATION struct file *file;

static void start_two_groups(enum monitoring monitoring) {
    start_runtime_in_groups(2, 1, monitoring);
    assign_all_slots();
}

static void open_second_poller(void *unused) {
    mock_frontier = 16; /* too few descriptors for the slots' sets as well */
    pollers_grow();
}

/* From a thread of the first group, whose carrier is the only one that could run the new thread. */
static void spawn_in_second_group(void (*body)(struct thread *)) {
    spawn_thread(body);
    balance_transfer(pool_get_first_slot(&slots.groups[1]), slots.groups->first, 1);
}

static void record_run(struct thread *self) { store_release(&has_run, true); }

static void export_two_and_block(struct thread *self) {
    spawn_in_second_group(do_nothing);
    spawn_in_second_group(record_run);
    block_until(self, &has_run);
}

/* The first thread wakes the other carrier, and the second meets it on its way back to sleep. */
SCENARIO(export_against_sleep, 2) {
    start_two_groups(WITHOUT_TICKS);
    spawn_thread(export_two_and_block);
    explore_from_here();
    check_final_state();
}

SCENARIO(first_export_against_start, 2) {
    start_runtime_in_groups(2, 1, WITHOUT_TICKS);
    spawn_thread(export_two_and_block);
    explore_from_here();
    check_final_state();
}

/* The monitor and the first new carrier start the other two, possibly at once. */
SCENARIO(new_carrier_against_monitor, 1) {
    start_runtime_in_groups(4, 1, WITHOUT_TICKS);
    for (struct slot_group *group = slots.groups + 1; group < slots.groups + 4; group++) {
        require(pool_get_first_slot(group));
        pool_request(group);
    }
    explore_from_here();
    check_final_state();
    groups_for_each(group)
        require(group->sleepers == 1 && !group->spare_count);
}

/* The second group's sleeper moves from the futex to the new set. */
SCENARIO(new_poller_against_sleep, 1) {
    start_two_groups(WITHOUT_TICKS);
    spawn_thread(export_two_and_block);
    explore_from_here();
    open_second_poller(nullptr);
    check_final_state();
}

static void open_own_poller(struct thread *self) { open_second_poller(nullptr); }

static void export_opener_and_block(struct thread *self) {
    spawn_in_second_group(open_own_poller);
    spawn_in_second_group(record_run);
    block_until(self, &has_run);
}

/* The set is opened while no sleeper is on the futex. */
SCENARIO(new_poller_against_notification, 2) {
    start_two_groups(WITHOUT_TICKS);
    spawn_thread(export_opener_and_block);
    explore_from_here();
    check_final_state();
}

static void read_one_byte(struct thread *self) { require(read_byte(self) == BYTE); }

static void read_and_record(struct thread *self) {
    read_one_byte(self);
    record_run(self);
}

/* While this blocks, only the second group polls. */
static void export_reader_and_block(struct thread *self) {
    spawn_in_second_group(read_and_record);
    block_until(self, &has_run);
}

static void start_with_two_pollers(enum monitoring monitoring) {
    start_two_groups(monitoring);
    open_second_poller(nullptr);
    file = open_socket();
    wait_for_quiescence();
}

SCENARIO(descriptor_move_against_edge, 2) {
    start_with_two_pollers(WITHOUT_TICKS);
    spawn_thread(read_one_byte);
    wait_for_quiescence();
    file_receive(file, BYTE);
    wait_for_quiescence();
    explore_from_here();
    spawn_thread(export_reader_and_block);
    file_receive(file, BYTE);
    check_final_state();
}

static void export_reader(struct thread *self) { spawn_in_second_group(read_one_byte); }

SCENARIO(closing_a_group_against_read, 1) {
    start_with_two_pollers(WITH_TICKS);
    spawn_thread(export_reader);
    explore_from_here();
    pool_set_parallelism(1);
    wait_for_quiescence();
    file_receive(file, BYTE);
    check_final_state();
}

static void sleep_briefly(struct thread *self) {
    require(await_flag(self, &never, deadline_after(MILLISECOND)) == WAIT_TIMED_OUT);
}

static void export_sleeper(struct thread *self) { spawn_in_second_group(sleep_briefly); }

SCENARIO(closing_a_group_against_sleep, 1) {
    start_two_groups(WITH_TICKS);
    spawn_thread(export_sleeper);
    explore_from_here();
    pool_set_parallelism(1);
    check_final_state();
}
