/* A carrier on its way to sleep, against new work. */
#include "tests/model/scenario.h"

static PER_ACTIVATION bool has_run;

/* The first thread wakes the carrier, and the second meets it anywhere on its way back. */
SCENARIO(sleep_against_work_from_outside, 3) {
    start_runtime(1, WITHOUT_TICKS);
    explore_from_here();
    spawn_thread(do_nothing);
    spawn_thread(do_nothing);
    check_final_state();
}

static void record_run(struct thread *self) { store_release(&has_run, true); }

/* Keeps its carrier and its slot, so that only a thief can run the thread that it needs. */
static void spawn_and_block(struct thread *self) {
    spawn_thread(record_run);
    block_until(self, &has_run);
}

SCENARIO(sleep_against_work_on_blocked_slot, 3) {
    start_runtime(2, WITHOUT_TICKS);
    assign_all_slots();
    explore_from_here();
    spawn_thread(spawn_and_block);
    check_final_state();
}

SCENARIO(vacant_slot_against_work_on_blocked_slot, 3) {
    start_runtime(2, WITHOUT_TICKS);
    explore_from_here();
    spawn_thread(spawn_and_block);
    check_final_state();
}

static void sleep_for(struct thread *self, nanos timeout) {
    require(await_flag(self, &never, deadline_after(timeout)) == WAIT_TIMED_OUT);
}

/* Main holds no slot, so its timer goes to a carrier that may have chosen how long to sleep. */
SCENARIO(sleep_against_timer_from_outside, 3) {
    start_runtime(1, WITHOUT_TICKS);
    explore_from_here();
    spawn_thread(do_nothing);
    sleep_for(thread_self(), MILLISECOND);
    thread_migrate_to_dedicated(thread_self());
    check_final_state();
}

static void sleep_and_block(struct thread *self) {
    sleep_for(self, MILLISECOND);
    block_until(self, &has_run);
}

/* Either sleeper may cover main's timer, and the same one may then run the blocking thread. */
SCENARIO(timer_against_its_sleeper_becoming_busy, 1) {
    start_runtime(2, WITH_TICKS);
    assign_all_slots();
    explore_from_here();
    spawn_thread(sleep_and_block);
    sleep_for(thread_self(), SECOND);
    record_run(thread_self());
    thread_migrate_to_dedicated(thread_self());
    check_final_state();
}
