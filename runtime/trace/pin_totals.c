#include "runtime/trace/pin_totals.h"

#include "runtime/base/allocator.h"
#include "runtime/base/text.h"
#include "runtime/syscall/table.h"

constexpr nanos BUSY_PERIOD = 100 * MILLISECOND;
constexpr nanos IDLE_PERIOD = SECOND;
constexpr int SHARD_COUNT = 8; /* so that carriers that pin at once rarely share a cache line */

/* Lower reasons are system call numbers. */
enum : int { REASON_OTHER_CALL = SYSCALL_COUNT, REASON_CPU_BOUND, REASON_BOUND, REASON_COUNT };

static PER_ACTIVATION struct {
    uint64_t counts[SHARD_COUNT][REASON_COUNT];
    nanos times[REASON_COUNT];
} *totals;

void pin_totals_start(void) { store_release(&totals, memory_alloc_permanent(sizeof *totals)); }

static int get_reason(long call) {
    if (call == -1)
        return REASON_CPU_BOUND;
    return (unsigned long)call < SYSCALL_COUNT && syscall_get_row(call)->name ? (int)call
                                                                              : REASON_OTHER_CALL;
}

void pin_totals_count(int id, long call) {
    if (totals)
        fetch_add(&totals->counts[(unsigned)id % SHARD_COUNT][get_reason(call)], 1);
}

static void timestamp_call(struct carrier *carrier) {
    unsigned serial = load_relaxed(&carrier->sched.kernel_calls);
    if (carrier->trace.call_serial == serial)
        return;
    store_relaxed(&carrier->trace.call_seen_at, clock_now());
    store_release(&carrier->trace.call_serial, serial);
}

/* Returns whether a thread is mounted on `carrier`. */
static bool sample_carrier(struct carrier *carrier, nanos elapsed) {
    const struct thread *thread = load_relaxed(&carrier->current);
    if (!thread || !load_relaxed(&carrier->tid))
        return false;
    bool is_in_call = load_acquire(&carrier->sched.kernel_call);
    if (is_in_call)
        timestamp_call(carrier);
    int reason = get_reason(is_in_call ? load_relaxed(&carrier->sched.kernel_number) : -1);
    if (totals && load_relaxed(&thread->sched.binding) != UNBOUND)
        add_single_writer(&totals->times[REASON_BOUND], elapsed);
    else if (totals && load_relaxed(&thread->sched.state) == PINNED)
        add_single_writer(&totals->times[reason], elapsed);
    return true;
}

nanos pin_totals_sample(nanos now) {
    static PER_ACTIVATION nanos sampled_at;
    static PER_ACTIVATION bool is_any_mounted;
    if (now < sampled_at + BUSY_PERIOD)
        return sampled_at + BUSY_PERIOD;
    /* With no thread mounted the monitor may have slept for long, and nothing was pinned then. */
    nanos elapsed = is_any_mounted ? now - sampled_at : sampled_at ? BUSY_PERIOD : 0;
    sampled_at = now;
    is_any_mounted = false;
    carriers_for_each(carrier)
        is_any_mounted |= sample_carrier(carrier, elapsed);
    /* A thread that has a carrier but no slot goes from call to call while the monitor sleeps. */
    return is_any_mounted ? now + IDLE_PERIOD : NEVER;
}

nanos pin_totals_get_call_timestamp(const struct carrier *carrier) {
    nanos known_start = load_relaxed(&carrier->sched.call_began);
    if (known_start)
        return known_start;
    bool has_timestamp =
        load_acquire(&carrier->trace.call_serial) == load_relaxed(&carrier->sched.kernel_calls);
    return has_timestamp ? load_relaxed(&carrier->trace.call_seen_at) : NEVER;
}

static const char *get_reason_name(int reason) {
    static const char *const names[] = {"unknown system call", "CPU-bound", "bound"};
    return reason < SYSCALL_COUNT ? syscall_get_row(reason)->name : names[reason - SYSCALL_COUNT];
}

void pin_totals_send(struct message_sink *sink) {
    for (int reason = 0; totals && reason < REASON_COUNT; reason++) {
        struct pin_total total = {.time = load_relaxed(&totals->times[reason])};
        for (int shard = 0; shard < SHARD_COUNT; shard++)
            total.count += load_relaxed(&totals->counts[shard][reason]);
        if (!total.count && !total.time)
            continue;
        text_add(&(struct text){total.reason, sizeof total.reason, 0}, get_reason_name(reason));
        sink->send(sink, MESSAGE_PIN_TOTAL, &total, sizeof total);
    }
}
