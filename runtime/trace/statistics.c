#include "runtime/trace/statistics.h"

#include "runtime/base/platform.h"
#include "runtime/io/descriptor.h"
#include "runtime/memory/stack.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/registry.h"
#include "runtime/trace/capture.h"

void statistics_collect_totals(struct totals *totals) {
    struct totals sum = {.now = clock_now(),
                         .threads_started = count_started_threads(),
                         .parallelism = load_relaxed(&pool.parallelism),
                         .slots = load_relaxed(&pool.open),
                         .carriers = load_relaxed(&pool.carriers),
                         .spares = pool_count_spares(),
                         .libc_patched = platform.libc_patched};
    carriers_for_each(carrier) {
        sum.switches += load_relaxed(&carrier->sched.switches);
        sum.steals += load_relaxed(&carrier->sched.steals);
        for (int cause = 0; cause < PARK_CAUSES; cause++)
            sum.parks[cause] += load_relaxed(&carrier->trace.parks[cause]);
    }
    *totals = sum;
}

void statistics_count_threads(struct thread_statistics *thread_statistics) {
    threads_for_each(thread) {
        unsigned state = load_relaxed(&thread->sched.state);
        thread_statistics->states[state]++;
        thread_statistics->bound += load_relaxed(&thread->sched.binding) != UNBOUND;
        thread_statistics->timers +=
            state == PARKED && load_relaxed(&thread->sched.park_deadline) != NEVER;
        thread_statistics->stack_depth += capture_stack_depth(thread);
    }
    groups_for_each(group)
        group_for_each_slot(slot, group)
            if (slot->index < MAX_REPORTED_QUEUES)
                thread_statistics->queues[slot->index] = run_queue_length(&slot->queue);
    for (unsigned fd = 0, end = descriptors_get_end(); fd < end; fd++) {
        const struct descriptor *descriptor = descriptor_peek(fd);
        thread_statistics->registrations += descriptor && load_relaxed(&descriptor->registered);
    }
    thread_statistics->stack_address_space = stacks_get_used_size();
}
