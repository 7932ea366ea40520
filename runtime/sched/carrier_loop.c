#include "runtime/sched/carrier_loop.h"

#include "runtime/base/kernel.h"
#include "runtime/sched/balance.h"
#include "runtime/sched/cpu_time.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/sched/registry.h"
#include "runtime/sched/scheduler.h"
#include "runtime/sched/surge.h"

constexpr nanos ROUND = 50 * MICROSECOND; /* approximate interval of periodic maintenance */
constexpr int MAX_SWITCHES_PER_ROUND = 512;

static void run_thread(struct carrier *self, struct thread *thread, enum thread_state state) {
    scheduler_mount(self, thread, state);
    continuation_run(&thread->sched.continuation, &self->sched.continuation);
    scheduler_finish_switch();
}

static void run_periodic_maintenance(struct carrier *self, nanos *last_round) {
    self->sched.now = clock_now();
    nanos elapsed = self->sched.now - *last_round;
    *last_round = self->sched.now;
    if (elapsed < ROUND)
        self->sched.switches_per_round =
            MIN(2 * self->sched.switches_per_round, MAX_SWITCHES_PER_ROUND);
    else if (elapsed > 4 * ROUND)
        self->sched.switches_per_round = MAX(self->sched.switches_per_round / 2, 1);
    store_relaxed(&self->sched.switches_left, self->sched.switches_per_round);
    balance_back_off_if_contended(self);
    sched_collect_ready_threads(self);
    balance_export_surplus(self);
}

static void serve_slot(struct carrier *self) {
    nanos last_round = 0;
    monitor_resume_ticking();
    self->sched.now = clock_now();
    cpu_time_mark(self, false);
    if (slots.group_count > 1)
        group_record_location(carrier_get_group(self));
    while (carrier_holds_slot(self)) {
        if (load_relaxed(&self->sched.switches_left) <= 0)
            run_periodic_maintenance(self, &last_round);
        struct thread *thread = run_queue_pop(&self->sched.slot->queue);
        if (!thread) {
            if (sched_refill_from_slot_poller(self))
                continue;
            thread = idle_find_work(self);
            if (!thread)
                return;
            cpu_time_mark(self, false);
        } else if (run_queue_length(&self->sched.slot->queue)) {
            group_offer_work(carrier_get_group(self));
        }
        run_thread(self, thread, RUNNING);
    }
    if (run_queue_length(&self->sched.slot->queue))
        group_wake_idle_carrier(carrier_get_group(self));
}

static void run_pinned(struct carrier *self, struct thread *thread) {
    self->sched.now = clock_now();
    cpu_time_mark(self, true);
    run_thread(self, thread, PINNED);
}

static void serve_surge(struct carrier *self) {
    struct thread *thread = surge_take_thread(self);
    if (thread)
        run_pinned(self, thread);
    surge_end_sampling(self);
    if (carrier_holds_slot(self)) /* its thread has reclaimed one */
        serve_slot(self);
}

static void pool_carrier_main(struct carrier *self) {
    if (slots.group_count > 1)
        pool_help_grow();
    for (bool is_new = true;; is_new = false) {
        enum assignment assignment = pool_wait_for_assignment(self, is_new);
        if (assignment == ASSIGNED_RETIREMENT)
            return;
        if (assignment == ASSIGNED_SLOT)
            serve_slot(self);
        else
            serve_surge(self);
    }
}

bool dedicated_carrier_run_once(struct carrier *self, nanos deadline) {
    if (load_acquire(&self->sched.stop_requested))
        return false;
    struct thread *incoming_thread = exchange(&self->sched.incoming_thread, nullptr);
    if (incoming_thread)
        run_pinned(self, incoming_thread);
    else
        carrier_sleep(self, deadline);
    return true;
}

void dedicated_carrier_run(struct carrier *self) {
    while (dedicated_carrier_run_once(self, NEVER)) {
    }
}

void dedicated_carrier_stop(struct carrier *dedicated_carrier) {
    store_release(&dedicated_carrier->sched.stop_requested, true);
    carrier_wake(dedicated_carrier);
}

static void leader_main(void *leader) {
    scheduler_finish_switch();
    dedicated_carrier_run(leader);
    kernel(exit, 0);
}

struct thread *carrier_loops_start(unsigned parallelism, unsigned group_size) {
    struct slot *first_slot = pool_start(pool_carrier_main, parallelism, group_size);
    struct carrier *leader = first_slot ? carrier_adopt(first_slot, leader_main) : nullptr;
    struct thread *main = leader ? registry_start() : nullptr;
    if (!main)
        return nullptr;

    main->sched.continuation =
        (struct continuation){nullptr, machine_get_thread_pointer(), &leader->sched.continuation};
    main->sched.dedicated_carrier = leader;
    main->alive = true;
    leader->sched.owner_thread = main;
    cpu_time_adopt(leader, main);
    thread_set_state(main, RUNNABLE);
    scheduler_mount(leader, main, PINNED);
    return main;
}
