/* sys_timer.c: the timers of timer_create, which stay in the kernel. */
#include "runtime/sched/binding.h"
#include "runtime/sched/registry.h"
#include "runtime/sched/thread_clock.h"
#include "runtime/signal/direct.h"
#include "runtime/signal/posix_timer.h"
#include "runtime/signal/routing.h"
#include "runtime/signal/sampling.h"
#include "runtime/signal/syscalls.h"

static int *get_target_id(struct sigevent *event) { return &event->_sigev_un._tid; }

static bool is_valid_event(struct sigevent *event) {
    switch (event->sigev_notify) {
    case SIGEV_NONE:
        return true;
    case SIGEV_SIGNAL:
    case SIGEV_THREAD:
        return is_signal_number(event->sigev_signo);
    case SIGEV_THREAD_ID:
        return is_signal_number(event->sigev_signo) &&
               (thread_find_by_id(*get_target_id(event)) ||
                binding_find_owner_id(*get_target_id(event)));
    default:
        return false;
    }
}

static clockid_t get_proxy_clock(clockid_t clock) {
    int id = clock_get_thread_id(clock);
    return id > 0 ? clock_translate_to_task(clock, thread_get_proxy_tid(id)) : clock;
}

/* A trial call would use up a timer id, and the program can tell. */
static bool is_valid_request(clockid_t clock, struct sigevent *event, long id_address) {
    int id;
    return is_valid_event(event) && copy_in(&id, id_address) && copy_out(id_address, &id) &&
           !kernel(clock_getres, get_proxy_clock(clock), nullptr);
}

long sys_timer_create(struct call *call) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM};
    clockid_t clock = (clockid_t)call->arg[0];
    if (call->arg[1] && !copy_in(&event, call->arg[1]))
        return -EFAULT;
    struct sigevent *argument = call->arg[1] ? &event : nullptr;
    int *target_id = event.sigev_notify == SIGEV_THREAD_ID ? get_target_id(&event) : nullptr;
    if (!is_valid_request(clock, &event, call->arg[2])) {
        /* Nothing is bound for it. The kernel only chooses the error. */
        if (target_id)
            *target_id = is_carrier_id(*target_id) ? -1 : thread_get_proxy_tid(*target_id);
        return kernel(timer_create, get_proxy_clock(clock), argument, call->arg[2]);
    }
    if (target_id) {
        long tid = bind_for_signals(binding_find_owner_id(*target_id) ?: *target_id,
                                    SIGNAL_BIT(event.sigev_signo), "a timer aimed at it");
        if (tid < 0)
            return tid == -ESRCH ? -EINVAL : tid;
        *target_id = (int)tid;
    }
    long error =
        kernel(timer_create, clock_bind_for_timer(call->self, clock), argument, call->arg[2]);
    if (!error && is_cpu_clock(clock) && !target_id && event.sigev_notify != SIGEV_NONE)
        sampling_add_timer_signal(event.sigev_signo);
    return error;
}

static bool is_valid_setting(long address) {
    return address && read_timespec(address) >= 0 &&
           read_timespec(address + (long)offsetof(struct itimerspec, it_value)) >= 0;
}

/* Here and in timer_delete, a signal from before the call must not be delivered after it. */
long sys_timer_settime(struct call *call) {
    signals_collect_dequeued(~0UL);
    /* Before the call, because the new setting may expire at once. */
    if (is_valid_setting(call->arg[2]))
        posix_timer_reset((int)call->arg[0], false);
    long error = call_raw(call);
    signals_collect_dequeued(~0UL);
    return error;
}

long sys_timer_delete(struct call *call) {
    signals_collect_dequeued(~0UL);
    long error = call_raw(call);
    signals_collect_dequeued(~0UL);
    if (!error)
        posix_timer_reset((int)call->arg[0], true);
    return error;
}

long sys_timer_getoverrun(struct call *call) {
    long count = call_raw(call);
    if (count > 0)
        signals_collect_dequeued(~0UL); /* it may be the count of the monitor's own dequeue */
    return count < 0 ? count : posix_timer_get_overrun((int)call->arg[0], (int)count);
}
