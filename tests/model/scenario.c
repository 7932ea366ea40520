#include "tests/model/scenario.h"

#include "runtime/base/platform.h"
#include "runtime/base/settings.h"
#include "runtime/futex/wait_queue.h"
#include "runtime/io/file_ref.h"
#include "runtime/io/poller.h"
#include "runtime/sched/callbacks.h"
#include "runtime/sched/carrier_loop.h"
#include "runtime/sched/compensation.h"
#include "runtime/sched/kernel_call.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/sched/registry.h"

constexpr int MAX_SPAWNED = 8;
constexpr int THREAD_STACK_SIZE = 64 << 10;

static PER_ACTIVATION int spawned, exited;
static PER_ACTIVATION bool ticking;

static int grant_id_block(int preferred) { return preferred; }

static void count_exit(struct thread *thread) { exited++; }

static void run_minimal_monitor(struct carrier *self) {
    for (;;) {
        nanos next = ticking ? compensation_run_tick(clock_now()) : NEVER;
        require(pool_grow());
        wait_for_monitor_notification(next);
    }
}

void start_runtime_in_groups(unsigned parallelism, unsigned group_size,
                             enum monitoring monitoring) {
    process_id = 1;
    settings.max_threads = MAX_SPAWNED + 1;
    settings.keepalive = NEVER;
    ticking = monitoring == WITH_TICKS;
    sched_callbacks = (struct sched_callbacks){.poll = poller_poll,
                                               .poll_slot = poller_poll_slot,
                                               .notify_poller = poller_notify,
                                               .reclaim_thread = count_exit,
                                               .lease_id_block = grant_id_block};
    require(carrier_loops_start(parallelism, group_size));
    require(futex_reserve(1) && descriptors_start() &&
            poller_start(file_refs_wake, file_refs_prefetch));
    monitor = carrier_spawn(CARRIER_MONITOR, run_minimal_monitor);
    pool_request(slots.groups);
    wait_for_quiescence();
}

void start_runtime(unsigned parallelism, enum monitoring monitoring) {
    start_runtime_in_groups(parallelism, DEFAULT_GROUP_SIZE, monitoring);
}

void assign_all_slots(void) {
    groups_for_each(group)
        while (group->vacant) {
            require(pool_get_first_slot(group));
            pool_request(group);
            wait_for_quiescence();
        }
}

static void thread_main(void *body) {
    scheduler_finish_switch();
    struct thread *self = thread_self();
    ((void (*)(struct thread *))body)(self);
    thread_exit(self);
}

struct thread *spawn_thread(void (*body)(struct thread *self)) {
    static char stacks[MAX_SPAWNED][THREAD_STACK_SIZE];
    struct thread *thread = registry_allocate();
    require(thread);
    continuation_create(&thread->sched.continuation, stacks[spawned++] + THREAD_STACK_SIZE, nullptr,
                        thread_main, body);

    thread->alive = true;
    scheduler_launch(thread);
    return thread;
}

enum wait_end await_flag(struct thread *self, const bool *flag, nanos deadline) {
    enum wait_end end = WAIT_AGAIN;
    while (end == WAIT_AGAIN && !load_acquire(flag))
        end = thread_wait(self, (struct deadline){deadline, CLOCK_MONOTONIC}, PARK_SLEEP, 0);
    return end;
}

void set_flag_and_unpark(bool *flag, struct thread *thread) {
    struct batch woken = {};
    store_release(flag, true);
    thread_unpark(thread, &woken);
    scheduler_submit(&woken);
}

void block_until(struct thread *self, const bool *flag) {
    kernel_call(self, (long[7]){CALL_UNTIL_SET, (long)flag});
}

static void check_group(const struct slot_group *group) {
    unsigned assigned_count = 0;
    group_for_each_slot(slot, group) {
        assigned_count += slot->owner != nullptr;
        require(!slot->owner || slot->owner->sched.slot == slot);
        require(!slot->queue.length && !slot->timers.next);
    }
    require(group->vacant == group->open - assigned_count && !group->watcher);
    /* The monitor may take a slot just as its owner falls asleep. That one learns it on waking. */
    require(ticking ? group->sleepers >= assigned_count : group->sleepers == assigned_count);
}

void check_final_state(void) {
    wait_for_quiescence();
    if (exited != spawned)
        fail("lost wake-up: every carrier sleeps, and a thread has not finished");
    unsigned carrier_count = 0;
    groups_for_each(group) {
        check_group(group);
        carrier_count += group->sleepers + group->spare_count;
    }
    require(pool.carriers == carrier_count);
}
