#include "runtime/sched/surge.h"

#include "runtime/sched/pool.h"

constexpr nanos SAMPLE_INTERVAL = 500 * MICROSECOND;
constexpr nanos CONFIRMATION_LIFETIME = 20 * MILLISECOND;
/* How many carriers one stuck thread adds. It grows while every thread gets stuck. */
constexpr unsigned MIN_GROWTH = 3;
constexpr unsigned MAX_GROWTH = 32;

static PER_ACTIVATION struct {
    bool is_active;
    nanos sample_at, confirmed_until;
    unsigned carrier_count; /* the pool's, when it was last seen */
    unsigned streak;        /* a carrier resets it when its thread was not stuck */
} surge;

static void add_carriers(struct slot_group *group, unsigned max_count) {
    unsigned queued_count = 0;
    group_for_each_slot(slot, group)
        queued_count += run_queue_length(&slot->queue);
    unsigned claimed_count = load_relaxed(&group->surge_count) + load_relaxed(&group->vacant);
    if (queued_count <= claimed_count)
        return;
    surge.is_active = true;
    pool_surge(group, MIN(max_count, queued_count - claimed_count));
    surge.carrier_count = load_relaxed(&pool.carriers);
}

void surge_begin(struct slot_group *group) { add_carriers(group, 1); }

bool surge_is_confirmed(nanos now) { return now < surge.confirmed_until; }

/* Whether its thread has made no new system call since the last sample. True once at most. */
static bool confirm_stuck(struct carrier *carrier) {
    struct thread *thread = load_relaxed(&carrier->current);
    if (!thread)
        return false;
    uint64_t progress = load_relaxed(&carrier->sched.switches) << 16 |
                        (uint16_t)load_relaxed(&thread->sched.calls_left);
    bool is_stuck = progress == carrier->sched.sampled_progress;
    carrier->sched.sampled_progress = progress;
    return is_stuck && exchange(&carrier->sched.in_surge, false);
}

static void sample_carriers(nanos now) {
    surge.is_active = false;
    groups_for_each(group)
        surge.is_active |= load_seq_cst(&group->surge_count) > 0;
    carriers_for_each(carrier) {
        if (!load_seq_cst(&carrier->sched.in_surge))
            continue;
        surge.is_active = true;
        if (!confirm_stuck(carrier))
            continue;
        surge.confirmed_until = now + CONFIRMATION_LIFETIME;
        add_carriers(load_relaxed(&carrier->sched.slot)->group,
                     MIN(MIN_GROWTH + 2 * fetch_add(&surge.streak, 1), MAX_GROWTH));
    }
}

/* Threads that pin themselves start one carrier after another, once the spares are used up. */
static void begin_if_pool_has_grown(void) {
    unsigned carrier_count = load_relaxed(&pool.carriers);
    bool has_grown = carrier_count > MAX(surge.carrier_count, load_relaxed(&pool.open) + 1);
    surge.carrier_count = carrier_count;
    if (has_grown && !surge.is_active)
        groups_for_each(group)
            if (load_relaxed(&group->vacant))
                surge_begin(group);
}

nanos surge_run_maintenance(nanos now) {
    begin_if_pool_has_grown();
    if (surge.is_active && now >= surge.sample_at) {
        sample_carriers(now);
        surge.sample_at = clock_now() + SAMPLE_INTERVAL;
    }
    return surge.is_active ? surge.sample_at : NEVER;
}

struct thread *surge_take_thread(struct carrier *self) {
    struct slot *longest = self->sched.slot;
    group_for_each_slot(slot, longest->group)
        if (run_queue_length(&slot->queue) > run_queue_length(&longest->queue))
            longest = slot;
    return run_queue_pop(&longest->queue);
}

void surge_end_sampling(struct carrier *self) {
    if (exchange(&self->sched.in_surge, false))
        store_relaxed(&surge.streak, 0);
}
