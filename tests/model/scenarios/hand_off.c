/* A slot changes owner, while the call that blocked its carrier returns. */
#include "runtime/base/settings.h"
#include "tests/model/scenario.h"

static PER_ACTIVATION bool call_may_return;

static void end_call(struct thread *self) { store_release(&call_may_return, true); }

static void make_pinned_call(struct thread *self) {
    thread_pin(self);
    block_until(self, &call_may_return);
    thread_unpin(self);
    require(self->sched.state == (carrier_holds_slot(carrier_self()) ? RUNNING : PINNED));
    thread_yield(self);
}

SCENARIO(hand_off_against_return, 3) {
    start_runtime(1, WITHOUT_TICKS);
    explore_from_here();
    spawn_thread(make_pinned_call);
    end_call(nullptr);
    check_final_state();
}

/* Only another carrier can end the call. */
SCENARIO(hand_off_against_new_work, 2) {
    start_runtime(1, WITHOUT_TICKS);
    explore_from_here();
    spawn_thread(make_pinned_call);
    spawn_thread(end_call);
    check_final_state();
}

/* The first starts a spare, the second meets it as it retires, and the third needs one again. */
static void make_pinned_calls(struct thread *self) {
    for (int i = 0; i < 3; i++) {
        call_may_return = false;
        spawn_thread(end_call);
        make_pinned_call(self);
    }
}

SCENARIO(retirement_against_hand_off, 2) {
    start_runtime(1, WITHOUT_TICKS);
    settings.keepalive = MILLISECOND;
    explore_from_here();
    spawn_thread(make_pinned_calls);
    check_final_state();
}

static void block_without_pinning(struct thread *self) {
    spawn_thread(end_call);
    block_until(self, &call_may_return);
    thread_yield(self);
}

/* A surge would also end the call, and so hide a slot that is never taken. */
static void start_without_surges(void) {
    settings.min_runnable = 1;
    start_runtime(1, WITH_TICKS);
}

SCENARIO(monitor_takes_slot_from_blocked_call, 2) {
    start_without_surges();
    explore_from_here();
    spawn_thread(block_without_pinning);
    check_final_state();
}

SCENARIO(monitor_idling_against_blocked_call, 1) {
    start_without_surges();
    explore_from_here();
    spawn_thread(do_nothing);
    task_wait(is_set, &never, deadline_after(SECOND)); /* may end at any point of the ticks */
    spawn_thread(block_without_pinning);
    check_final_state();
}

/* As the monitor does, but with the slot left to its owner, so that only the surge can help. */
static void surge_and_block(struct thread *self) {
    spawn_thread(end_call);
    pool_surge(slots.groups, 1);
    block_until(self, &call_may_return);
}

SCENARIO(surge_against_blocked_slot, 2) {
    start_runtime(1, WITHOUT_TICKS);
    explore_from_here();
    spawn_thread(surge_and_block);
    check_final_state();
}

static PER_ACTIVATION bool surge_has_started, slot_is_released;

static void unpin_after_release(struct thread *self) {
    store_release(&surge_has_started, true);
    block_until(self, &slot_is_released);
    thread_unpin(self);
}

static void surge_and_pin(struct thread *self) {
    spawn_thread(unpin_after_release);
    pool_surge(slots.groups, 1);
    block_until(self, &surge_has_started);
    thread_pin(self);
    store_release(&slot_is_released, true);
    task_spin();
    thread_unpin(self);
}

/* The surge carrier, the former owner or a new carrier gets the slot, and must then serve it. */
SCENARIO(surge_against_return, 1) {
    start_runtime(1, WITHOUT_TICKS);
    explore_from_here();
    spawn_thread(surge_and_pin);
    check_final_state();
}
