/*
 * observer.c: implements the trace hooks.
 *
 * This layer may use every other one. It records and copies; the inspector, in another process,
 * unwinds, names and prints.
 *
 * Ownership
 *   is_locked        guards next_sample_time, the pins, the totals and the channel's ring. The
 *                    monitor only tries it. Whoever ends the recording acquires it for good
 *   exiting_carrier  the first carrier to end the process. Only that one writes `frozen`
 *
 * Ordering
 *   `frozen` is set before the kicks are sent, so each carrier's handler sees it.
 */
#include "runtime/trace/observer.h"

#include "runtime/base/settings.h"
#include "runtime/trace/activation_status.h"
#include "runtime/trace/binding_site.h"
#include "runtime/trace/capture.h"
#include "runtime/trace/channel.h"
#include "runtime/trace/core_index.h"
#include "runtime/trace/detach.h"
#include "runtime/trace/modules.h"
#include "runtime/trace/pin_totals.h"
#include "runtime/trace/pins.h"
#include "runtime/trace/recorder.h"
#include "runtime/trace/snapshot_sender.h"
#include "runtime/trace/statistics.h"

constexpr nanos LOCK_TIMEOUT = 200 * MILLISECOND;

static PER_ACTIVATION struct {
    bool is_locked;
    nanos next_sample_time;
    struct message_sink sink;
    struct pin_sampler sampler;
    bool new_trap_site;
    struct carrier *exiting_carrier;
    unsigned frozen;
} observer;

void observer_start(void) {
    core_index_publish();
    pin_totals_start();
    recorder_start(channel && *settings.report, channel && *settings.trace);
    observer.sink.send = channel_send;
    observer.sampler = (struct pin_sampler){.owner = SAMPLER_OF_MONITOR,
                                            .threshold = settings.pin_threshold,
                                            .sink = &observer.sink,
                                            .counters = channel ? &channel->counters : nullptr};
}

static void take_sample(nanos now) {
    uint64_t written = channel->written;
    if (exchange(&observer.new_trap_site, false))
        modules_send_if_changed(&observer.sink);
    observer.next_sample_time = pins_sample_carriers(&observer.sampler, now);
    statistics_collect_totals(&channel->totals);
    if (channel->written != written)
        channel_notify();
}

/* Natively the process would be gone, so no thread may run while the report is written. */
static void wait_while_frozen(void) {
    while (load_acquire(&observer.frozen) &&
           load_relaxed(&observer.exiting_carrier) != carrier_self())
        kernel_futex_wait(&observer.frozen, 1,
                          deadline_after(SECOND)); /* a tracer may cancel the end */
}

static bool try_lock(void) { return !exchange(&observer.is_locked, true); }

nanos observer_run_maintenance(nanos now) {
    wait_while_frozen();
    detach_serve_request();
    if (!try_lock())
        return NEVER;
    nanos next = pin_totals_sample(now);
    if (channel) {
        if (now >= observer.next_sample_time)
            take_sample(clock_now());
        next = MIN(next, observer.next_sample_time);
    }
    store_release(&observer.is_locked, false);
    return next;
}

static void observer_handle_request(const siginfo_t *request) {
    if (request->si_code == SI_QUEUE)
        snapshot_sender_start((uintptr_t)request->si_value.sival_ptr);
}

static void observer_note_trap(uintptr_t resume_address, long number) {
    if (recorder_count_trap(resume_address - SYSCALL_LENGTH, number))
        store_release(&observer.new_trap_site, true);
}

static void observer_note_binding(struct thread *self) {
    if (channel)
        binding_site_record(self);
}

static void observer_note_kick(const struct context *interrupted) {
    capture_serve_request(carrier_self(), interrupted);
    wait_while_frozen();
}

static void take_final_sample(void) {
    /* The wait has a timeout, because the holder may be the task that has just crashed. */
    nanos deadline = deadline_after(LOCK_TIMEOUT);
    bool locked = try_lock();
    for (; !locked && time_until(deadline); locked = try_lock())
        clock_sleep(100 * MICROSECOND);
    recorder_stop();
    channel->has_final_sample = true;
    if (locked)
        take_sample(clock_now());
}

static bool observer_is_recording(void) { return channel; }

static void observer_finish(int signal_number) {
    if (!channel)
        return;
    if (!compare_exchange(&observer.exiting_carrier, nullptr, carrier_self())) {
        channel_shut_down(); /* a second exiting carrier must wait for the report too */
        return;
    }
    channel->fatal_signal = signal_number;
    take_final_sample();
    store_release(&observer.frozen, 1);
    carriers_for_each(carrier)
        if (carrier != carrier_self() && carrier->sched.role != CARRIER_MONITOR)
            carrier_kick(carrier);
    channel_shut_down();
    store_release(&observer.frozen, 0);
}

static void observer_stop(const char *reason) {
    activation_status_set(reason ?: "");
    if (!channel)
        return;
    channel_set_reason(reason ?: "");
    take_final_sample();
    channel_shut_down();
    channel_close();
}

const struct trace_hooks observer_hooks = {
    .on_inspect = observer_handle_request,
    .on_trap = observer_note_trap,
    .on_kick = observer_note_kick,
    .on_binding = observer_note_binding,
    .on_exit = observer_finish,
    .is_recording = observer_is_recording,
    .on_fallback = observer_stop,
};
