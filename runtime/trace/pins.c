#include "runtime/trace/pins.h"

#include "runtime/base/allocator.h"
#include "runtime/trace/binding_site.h"
#include "runtime/trace/capture.h"
#include "runtime/trace/modules.h"

constexpr int SAMPLES_PER_THRESHOLD = 4;
constexpr nanos MIN_PERIOD = 250 * MICROSECOND;
constexpr nanos MAX_PERIOD = 5 * MILLISECOND;
constexpr int MAX_SAMPLES_PER_PERIOD = 4; /* however many intervals reach the threshold */

enum pin_cause : uint8_t { NO_CAUSE, IN_CALL, ON_CPU, BY_BINDING };

/* Two samples with equal values belong to one interval. */
struct interval {
    enum pin_cause cause;
    int carrier;
    uint64_t serial;
};

/* A carrier's current interval, which may become a pin. */
struct pin {
    struct interval interval;
    nanos began;      /* an estimate: halfway between two samples */
    nanos timed_from; /* the first reading of the interval's own clock */
    bool sent, lost;
    struct thread_sample *sample; /* allocated while `request` is pending */
    struct sample_order request;
};

/* nullptr if there is no memory. */
static struct pin *get_or_create_pin(const struct pin_sampler *sampler, struct carrier *carrier) {
    struct pin **pin = &carrier->trace.pins[sampler->owner];
    return *pin = *pin ?: memory_alloc_permanent(sizeof **pin);
}

static struct interval get_interval(const struct carrier *carrier, const struct thread *thread) {
    int tid = load_relaxed(&carrier->tid);
    if (!thread || !tid)
        return (struct interval){NO_CAUSE, 0, 0};
    if (load_relaxed(&thread->sched.binding) != UNBOUND)
        return (struct interval){BY_BINDING, tid, load_relaxed(&thread->id)};
    if (load_acquire(&carrier->sched.kernel_call))
        return (struct interval){IN_CALL, tid, load_relaxed(&carrier->sched.kernel_calls)};
    return (struct interval){ON_CPU, tid, load_relaxed(&carrier->sched.switches)};
}

static bool is_same_interval(struct interval a, struct interval b) {
    return a.cause == b.cause && a.carrier == b.carrier && a.serial == b.serial;
}

/* Work is judged by CPU time, or a carrier that a busy machine keeps waiting would count. */
static nanos read_interval_clock(struct interval interval) {
    return interval.cause == ON_CPU ? clock_read(clock_id_for_task(interval.carrier)) : clock_now();
}

static void free_sample(struct pin *pin) {
    memory_free(pin->sample, sizeof *pin->sample);
    pin->sample = nullptr;
}

static void send_sample(struct pin_sampler *sampler, struct pin *pin) {
    modules_send_if_changed(sampler->sink);
    pin->sent = sampler->sink->send(sampler->sink, MESSAGE_THREAD, pin->sample,
                                    get_thread_sample_size(pin->sample));
    pin->lost = !pin->sent;
    free_sample(pin);
}

static void capture_pin(const struct pin *pin, const struct thread *thread,
                        struct thread_record *record) {
    capture_thread(thread, record);
    if (pin->interval.cause != IN_CALL)
        record->call = record->descriptor.number = -1;
    record->carrier = pin->interval.carrier;
    record->since = pin->began;
}

/* False if only the carrier itself can. */
static bool copy_stack(const struct carrier *carrier, const struct thread *thread,
                       struct thread_sample *sample) {
    if (*sample->thread.binding_reason &&
        binding_site_get_stack(carrier, sample->thread.id, &sample->stack))
        return true;
    if (!capture_is_direct(thread))
        return false;
    capture_stack(thread, &sample->stack);
    return true;
}

static void take_sample(struct pin_sampler *sampler, struct carrier *carrier,
                        const struct thread *thread, struct pin *pin) {
    pin->sample = memory_alloc(sizeof *pin->sample);
    if (!pin->sample)
        return;
    pin->request.sample = &pin->sample->stack;
    capture_pin(pin, thread, &pin->sample->thread);
    capture_descriptor(&pin->sample->thread.descriptor, sampler->owner == SAMPLER_OF_MONITOR);
    pin->sample->cpu_time = pin->sample->wait_time = 0;
    bool has_stack = copy_stack(carrier, thread, pin->sample);
    /* If the interval has just ended, the clock and the sample may describe its successor. */
    bool is_current =
        is_same_interval(pin->interval, get_interval(carrier, load_relaxed(&carrier->current)));
    if (is_current && has_stack)
        send_sample(sampler, pin);
    else if (!is_current || !capture_request_sample(carrier, &pin->request))
        free_sample(pin);
}

static void end_interval(struct pin_sampler *sampler, struct carrier *carrier, struct pin *pin,
                         nanos at) {
    if (pin->sample) {
        capture_cancel_request(carrier, &pin->request);
        send_sample(sampler, pin);
    }
    if (pin->sent)
        sampler->sink->send(sampler->sink, MESSAGE_PIN_END,
                            &(struct pin_end){pin->interval.carrier, at}, sizeof(struct pin_end));
    sampler->counters->pins_lost += pin->lost;
}

/* Returns the least time in which the interval can reach the threshold, or NEVER. */
static nanos check_threshold(struct pin_sampler *sampler, struct carrier *carrier,
                             const struct thread *thread, struct pin *pin) {
    if (pin->sample && load_acquire(&pin->request.thread))
        send_sample(sampler, pin);
    if (pin->interval.cause == NO_CAUSE || pin->sample || pin->sent)
        return NEVER;
    nanos length = MAX(read_interval_clock(pin->interval) - pin->timed_from, 0);
    if (length < sampler->threshold)
        return sampler->threshold - length;
    take_sample(sampler, carrier, thread, pin);
    return NEVER;
}

/* Returns as check_threshold does. */
static nanos sample_carrier(struct pin_sampler *sampler, struct carrier *carrier, struct pin *pin,
                            nanos midpoint) {
    const struct thread *thread = load_relaxed(&carrier->current);
    struct interval interval = get_interval(carrier, thread);
    if (is_same_interval(interval, pin->interval))
        return check_threshold(sampler, carrier, thread, pin);
    end_interval(sampler, carrier, pin, midpoint);
    *pin = (struct pin){
        .interval = interval, .began = midpoint, .timed_from = read_interval_clock(interval)};
    /* Read after the interval, this can only be a later call's, which makes no false pin. */
    nanos known_start = interval.cause == IN_CALL ? load_acquire(&carrier->sched.call_began) : 0;
    if (known_start)
        pin->began = pin->timed_from = known_start;
    return NEVER; /* the next periodic sample is soon enough */
}

nanos pins_sample_carriers(struct pin_sampler *sampler, nanos now) {
    nanos period = MIN(MAX(sampler->threshold / SAMPLES_PER_THRESHOLD, MIN_PERIOD), MAX_PERIOD);
    nanos midpoint = now - (now - (sampler->last_sample_time ?: now)) / 2;
    nanos wait = period;
    unsigned bound = 0;
    carriers_for_each(carrier) {
        struct pin *pin = get_or_create_pin(sampler, carrier);
        if (!pin)
            continue;
        wait = MIN(wait, sample_carrier(sampler, carrier, pin, midpoint));
        bound += pin->interval.cause == BY_BINDING;
    }
    sampler->counters->peak_bound = MAX(sampler->counters->peak_bound, bound);
    sampler->last_sample_time = now;
    return deadline_after(MAX(wait, period / MAX_SAMPLES_PER_PERIOD));
}

void pins_stop_sampling(struct pin_sampler *sampler, nanos now) {
    carriers_for_each(carrier) {
        struct pin *pin = carrier->trace.pins[sampler->owner];
        if (!pin)
            continue;
        end_interval(sampler, carrier, pin, now);
        *pin = (struct pin){};
    }
}
