#include "runtime/sched/cpu_time.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"

#include <sys/mman.h>

/* Below this, an interval's wall-clock length approximates its CPU time. */
constexpr nanos SHORT_INTERVAL = 500 * MICROSECOND;

/* What main had used on other carriers when the runtime became inactive. A fork wipes it. */
static struct [[gnu::aligned(PAGE)]] {
    void *thread_pointer;
    nanos time;
    struct rusage counts;
    struct cpu_split split_reported;
} retained;

static const struct rusage no_counts;

/* The low bits of a CPU clock's id say what it measures. The usual ones have neither of these. */
constexpr int CLOCK_MEASURE_BITS = 3;
constexpr int CLOCK_ALL_TICKS = 0;
constexpr int CLOCK_USER_TICKS = 1;

static bool clock_counts_user_time(clockid_t clock) {
    return clock < 0 && (clock & CLOCK_MEASURE_BITS) == CLOCK_USER_TICKS;
}

static struct timeval timeval_from(nanos time) {
    return (struct timeval){time / SECOND, time % SECOND / MICROSECOND};
}

/* nullptr if there is no memory. Only the thread's carrier calls this. */
static struct rusage *get_or_create_counts(struct thread *thread) {
    if (thread->sched.counts)
        return thread->sched.counts;
    struct rusage *counts = memory_alloc(sizeof *counts);
    if (counts) {
        *counts = (struct rusage){};
        store_release(&thread->sched.counts, counts);
    }
    return counts;
}

static void add_difference(struct rusage *total, const struct rusage *more,
                           const struct rusage *less) {
#define ADD(field) total->field += more->field - less->field
    ADD(ru_stime.tv_sec), ADD(ru_stime.tv_usec), ADD(ru_minflt), ADD(ru_majflt);
    ADD(ru_inblock), ADD(ru_oublock), ADD(ru_nvcsw), ADD(ru_nivcsw);
#undef ADD
    total->ru_maxrss = MAX(total->ru_maxrss, more->ru_maxrss);
}

/* What the kernel has counted since the last time goes to `total`, which may be nullptr. */
COLD static void collect_counts(struct carrier *self, struct rusage *total) {
    struct rusage now = {};
    kernel(getrusage, RUSAGE_THREAD, &now);
    if (total)
        add_difference(total, &now, &self->sched.marks.counts);
    self->sched.marks.counts = now;
    self->sched.marks.counts_read_at = self->sched.now;
}

void cpu_time_mark(struct carrier *self, bool exactly) {
    if (self->sched.now - self->sched.marks.counts_read_at > SHORT_INTERVAL)
        collect_counts(self, nullptr);
    if (exactly || self->sched.now - self->sched.marks.cpu_read_at > SHORT_INTERVAL) {
        store_relaxed(&self->sched.marks.cpu, clock_read(CLOCK_THREAD_CPUTIME_ID));
        self->sched.marks.cpu_read_at = self->sched.now;
    }
    store_relaxed(&self->sched.marks.wall, self->sched.now);
}

void cpu_time_adopt(struct carrier *leader, struct thread *main) {
    leader->sched.now = clock_now();
    struct rusage *counts = get_or_create_counts(main);
    if (counts)
        *counts = retained.counts;
    collect_counts(leader, counts);
    cpu_time_mark(leader, true);
    main->sched.cpu_time = leader->sched.marks.cpu + retained.time;
    main->sched.split_reported = retained.split_reported;
}

static nanos measure_interval(const struct carrier *carrier, nanos now, bool exactly) {
    nanos wall = now - load_relaxed(&carrier->sched.marks.wall);
    if (wall < SHORT_INTERVAL && !exactly)
        return wall;
    nanos cpu =
        clock_read(clock_id_for_task(carrier->tid)) - load_relaxed(&carrier->sched.marks.cpu);
    return MAX(MIN(wall, cpu), 0);
}

NOINLINE void cpu_time_charge(struct carrier *self, struct thread *thread) {
    bool metered = load_relaxed(&thread->sched.metered);
    self->sched.now = clock_now();
    nanos total = thread->sched.cpu_time + measure_interval(self, self->sched.now, metered);
    if (unlikely(self->sched.now - self->sched.marks.wall >= SHORT_INTERVAL ||
                 (metered && thread->sched.counted)))
        collect_counts(self, get_or_create_counts(thread));
    cpu_time_mark(self, metered);
    store_release(&thread->sched.cpu_time,
                  total); /* after the marks: a reader never counts it twice */
}

void cpu_time_continue_interval(struct carrier *self, struct thread *thread) {
    if (self->sched.now - self->sched.marks.counts_read_at > SHORT_INTERVAL)
        collect_counts(self, get_or_create_counts(thread));
    store_relaxed(&self->sched.switches_left, 0); /* a direct switch would inherit the interval */
}

COLD void cpu_time_resume(struct carrier *self, struct thread *thread) {
    self->sched.now = clock_now();
    if (thread->sched.counted)
        collect_counts(self, nullptr);
    cpu_time_mark(self, true);
}

nanos cpu_time_peek(const struct thread *thread) {
    nanos time = load_acquire(&thread->sched.cpu_time);
    if (thread_is_mounted(thread))
        time += measure_interval(load_relaxed(&thread->sched.carrier), clock_now(), true);
    return time;
}

static nanos report_cpu_time(struct thread *thread, nanos time) {
    /* A thread that has started has used some time, even if no sample fell on it. */
    return thread->sched.cpu_time_reported =
               MAX(MAX(time, MICROSECOND), thread->sched.cpu_time_reported);
}

/* What is not the system's share of the time is the user's. As in Linux, neither ever falls. */
static void set_times(struct cpu_split *reported, struct rusage *usage, nanos time) {
    nanos all = MAX(time, reported->user + reported->system);
    nanos system = MAX(nanos_from_timeval(usage->ru_stime), reported->system);
    reported->system = MIN(system, all - reported->user);
    reported->user = all - reported->system;
    usage->ru_stime = timeval_from(reported->system);
    usage->ru_utime = timeval_from(reported->user);
}

static nanos get_total_time(const struct rusage *usage) {
    return nanos_from_timeval(usage->ru_utime) + nanos_from_timeval(usage->ru_stime);
}

/* What getrusage would tell that task. The kernel shares its time out by where the ticks fell. */
static nanos read_task_system_time(int tid) {
    constexpr int PARTS = 1 << 20;
    clockid_t exact = clock_id_for_task(tid);
    nanos user = clock_read((exact & ~CLOCK_MEASURE_BITS) | CLOCK_USER_TICKS) / MILLISECOND;
    nanos all = clock_read((exact & ~CLOCK_MEASURE_BITS) | CLOCK_ALL_TICKS) / MILLISECOND;
    return all > user ? clock_read(exact) / PARTS * ((all - user) * PARTS / all) : 0;
}

/* Adds the thread's counts from before its present interval, and subtracts `marks`. */
static void add_past_counts(const struct thread *thread, struct rusage *usage,
                            const struct rusage *marks) {
    add_difference(usage, load_acquire(&thread->sched.counts) ?: &no_counts, marks);
    usage->ru_nvcsw += load_relaxed(&thread->sched.park_count);
}

/* Its carrier, if all that the kernel has counted there since the marks is the thread's. */
static const struct carrier *get_counting_carrier(const struct thread *thread) {
    const struct carrier *carrier =
        thread_is_mounted(thread) ? load_relaxed(&thread->sched.carrier) : nullptr;
    return carrier && (thread->sched.counted ||
                       clock_now() - load_relaxed(&carrier->sched.marks.wall) >= SHORT_INTERVAL)
               ? carrier
               : nullptr;
}

void cpu_counts_read(const struct thread *thread, struct rusage *usage) {
    *usage = (struct rusage){};
    bool is_counting = thread == thread_self() && get_counting_carrier(thread) &&
                       !kernel(getrusage, RUSAGE_THREAD, usage);
    add_past_counts(thread, usage, is_counting ? &carrier_self()->sched.marks.counts : &no_counts);
}

void cpu_usage_read(struct thread *thread, struct rusage *usage) {
    cpu_counts_read(thread, usage);
    /* An interval may last for seconds, and a bound thread's never ends. */
    const struct carrier *carrier = get_counting_carrier(thread);
    if (carrier && carrier != carrier_self())
        usage->ru_stime =
            timeval_from(nanos_from_timeval(usage->ru_stime) + read_task_system_time(carrier->tid) -
                         nanos_from_timeval(carrier->sched.marks.counts.ru_stime));
    set_times(&thread->sched.split_reported, usage, report_cpu_time(thread, cpu_time_peek(thread)));
}

nanos cpu_time_read(struct thread *thread, clockid_t clock) {
    store_relaxed(&thread->sched.metered, true);
    if (!clock_counts_user_time(clock))
        return report_cpu_time(thread, cpu_time_peek(thread));
    struct rusage usage;
    cpu_usage_read(thread, &usage);
    return thread->sched.split_reported.user;
}

COLD void cpu_usage_start_counting(struct thread *self) {
    struct carrier *carrier = carrier_self();
    cpu_time_charge(carrier, self);
    collect_counts(carrier, nullptr);
    cpu_time_mark(carrier, true);
    self->sched.counted = true;
    store_relaxed(&self->sched.metered, true);
}

static nanos get_time_offset(const struct thread *thread) {
    return thread->sched.cpu_time - thread->sched.carrier->sched.marks.cpu;
}

void cpu_usage_convert(struct thread *self, struct rusage *usage) {
    nanos time = report_cpu_time(self, get_total_time(usage) + get_time_offset(self));
    add_past_counts(self, usage, &self->sched.carrier->sched.marks.counts);
    set_times(&self->sched.split_reported, usage, time);
}

static void add_to_clock(clockid_t clock, struct timespec *time, nanos offset,
                         const struct rusage *counts) {
    if (clock_counts_user_time(clock))
        offset -= nanos_from_timeval(counts->ru_stime);
    *time = timespec_from(MAX(nanos_from(*time) + offset, 0));
}

void cpu_time_convert(const struct thread *thread, clockid_t clock, struct timespec *time) {
    struct rusage counts = {};
    add_past_counts(thread, &counts, &thread->sched.carrier->sched.marks.counts);
    add_to_clock(clock, time, get_time_offset(thread), &counts);
}

void cpu_usage_retain(const struct thread *main) {
    if (kernel(madvise, &retained, sizeof retained, MADV_WIPEONFORK))
        return;
    retained.thread_pointer = main->sched.continuation.thread_pointer;
    retained.time = get_time_offset(main);
    retained.counts = no_counts;
    add_past_counts(main, &retained.counts, &main->sched.carrier->sched.marks.counts);
    retained.split_reported = main->sched.split_reported;
}

static bool is_called_by_main(void) {
    return retained.thread_pointer && retained.thread_pointer == machine_get_thread_pointer();
}

void cpu_time_add_retained(int id, clockid_t clock, struct timespec *time) {
    if (id ? id == process_id : is_called_by_main())
        add_to_clock(clock, time, retained.time, &retained.counts);
}

void cpu_usage_add_retained(struct rusage *usage) {
    if (!is_called_by_main())
        return;
    nanos time = get_total_time(usage) + retained.time;
    add_difference(usage, &retained.counts, &no_counts);
    set_times(&retained.split_reported, usage, time);
}

void cpu_usage_reset(struct thread *thread) {
    memory_free(thread->sched.counts, sizeof *thread->sched.counts);
    thread->sched.counts = nullptr;
    thread->sched.metered = thread->sched.counted = false;
    thread->sched.cpu_time = thread->sched.cpu_time_reported = 0;
    thread->sched.park_count = 0;
    thread->sched.split_reported = (struct cpu_split){};
}
