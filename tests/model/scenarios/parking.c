/* Parking, against an unpark, a timeout and a signal. */
#include "runtime/sched/kernel_call.h"
#include "tests/model/scenario.h"

static PER_ACTIVATION struct thread lone_thread;
static PER_ACTIVATION unsigned claims;
static PER_ACTIVATION struct thread *sleeper;
static PER_ACTIVATION bool flag;

static void give_permit(void *unused) {
    struct batch woken = {};
    thread_unpark(&lone_thread, &woken);
    claims += woken.count;
}

SCENARIO(one_of_three_wakers_claims, UNBOUNDED) {
    struct batch woken = {};
    lone_thread.sched.state = PARKING;
    explore_from_here();
    for (int i = 0; i < 3; i++)
        task_start(give_permit, nullptr);
    thread_finish_parking(&lone_thread, &woken);
    wait_for_quiescence();
    require(claims + woken.count == 1 && lone_thread.sched.state == RUNNABLE);
}

static void wait_for_flag(struct thread *self) {
    require(await_flag(self, &flag, NEVER) == WAIT_AGAIN);
}

SCENARIO(park_against_unpark, 5) {
    start_runtime(1, WITHOUT_TICKS);
    explore_from_here();
    set_flag_and_unpark(&flag, spawn_thread(wait_for_flag));
    check_final_state();
}

static void wait_for_flag_with_timeout(struct thread *self) {
    nanos deadline = deadline_after(MILLISECOND);
    if (await_flag(self, &flag, deadline) == WAIT_TIMED_OUT)
        require(clock_now() >= deadline);
    require(!self->sched.timer.bucket);
}

SCENARIO(unpark_against_timeout, 3) {
    start_runtime(2, WITHOUT_TICKS);
    assign_all_slots();
    explore_from_here();
    set_flag_and_unpark(&flag, spawn_thread(wait_for_flag_with_timeout));
    check_final_state();
}

static void wait_for_signal(struct thread *self) {
    require(await_flag(self, &never, NEVER) == WAIT_INTERRUPTED);
}

SCENARIO(park_against_signal, 5) {
    start_runtime(1, WITHOUT_TICKS);
    explore_from_here();
    thread_interrupt(spawn_thread(wait_for_signal), WORK_SIGNAL);
    check_final_state();
}

static void block_in_kernel(struct thread *self) {
    kernel_call(self, (long[7]){CALL_UNTIL_KICKED});
    require(self->sched.pending_work == WORK_SIGNAL);
}

SCENARIO(kernel_call_against_signal, 5) {
    start_runtime(1, WITHOUT_TICKS);
    explore_from_here();
    thread_interrupt(spawn_thread(block_in_kernel), WORK_SIGNAL);
    check_final_state();
}

static void wake_sleeper(struct thread *self) { set_flag_and_unpark(&flag, sleeper); }

SCENARIO(bound_park_against_unpark, 4) {
    start_runtime(1, WITHOUT_TICKS);
    sleeper = thread_self();
    sleeper->sched.binding = BOUND;
    explore_from_here();
    spawn_thread(wake_sleeper);
    wait_for_flag(sleeper);
    check_final_state();
}
