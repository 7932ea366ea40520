/*
 * chaos.c: linked into libvtshim-chaos.so, to make rare schedules common.
 *
 * It delays callers at atomic operations, and sends woken threads to other carriers. It runs
 * wherever the runtime does, signal handlers included, so it keeps no state and makes no system
 * call that the runtime would not.
 */
#define VTSHIM_INTERLEAVE
#include "runtime/base/log.h"
#include "runtime/sched/group.h"
#include "runtime/sched/registry.h"

constexpr int SPIN_ODDS = 32; /* one in this many */
constexpr int SLEEP_ODDS = 2048;
constexpr int MIGRATION_ODDS = 3;
constexpr int MAX_PAUSES = 128;
constexpr nanos MAX_SLEEP = 100 * MICROSECOND;

static unsigned random_below(unsigned limit) {
    uint64_t bits = __builtin_ia32_rdtsc() * 0x9e3779b97f4a7c15;
    return ((bits ^ bits >> 29) * 0xbf58476d1ce4e5b9 >> 32) % limit;
}

void before_atomic(void) {
    unsigned sample = random_below(SLEEP_ODDS);
    if (!sample)
        clock_sleep(random_below(MAX_SLEEP));
    else if (sample % SPIN_ODDS == 0)
        for (unsigned pauses = random_below(MAX_PAUSES); pauses; pauses--)
            machine_pause();
}

/* The linker's --wrap gives these two their meaning. */
typeof(run_queue_push) __real_run_queue_push, __wrap_run_queue_push;

void __wrap_run_queue_push(struct run_queue *queue, const struct batch *threads,
                           enum queue_position position) {
    struct slot *other =
        slot_follow(&slots.groups[random_below(load_acquire(&slots.group_count))].first)
            ?: slots.groups->first;
    while (slot_follow(&other->next) && random_below(2))
        other = other->next;
    bool migrates = &other->queue != queue && !random_below(MIGRATION_ODDS);
    __real_run_queue_push(migrates ? &other->queue : queue, threads, position);
    if (migrates)
        group_wake_idle_carrier(
            other->group); /* as anyone must who fills a slot that is not their own */
}

typeof(registry_free) __real_registry_free, __wrap_registry_free;

/* The stack in a thread's record has no guard page. It starts out zero. */
void __wrap_registry_free(struct thread *thread) {
    for (size_t i = 0; i < sizeof thread->stack / 3; i++)
        if (thread->stack[i])
            log_fatal("a system call has used over two thirds of RUNTIME_STACK_SIZE");
    __real_registry_free(thread);
}
