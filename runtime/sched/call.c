#include "runtime/sched/call.h"

#include "runtime/sched/binding.h"
#include "runtime/sched/fallback_request.h"

long call_kernel_with(struct call *call, int index, long value) {
    long original = call->arg[index];
    call->arg[index] = value;
    long result = call_kernel(call);
    call->arg[index] = original;
    return result;
}

int call_get_thread_id_index(const struct call *call) {
    unsigned selector = call->row->thread_selector;
    bool is_selected = !selector || ((unsigned)call->arg[0] < 2 && selector & 1U << call->arg[0]);
    return is_selected ? get_argument_index(call->row->thread_ids) : -1;
}

long call_kernel_with_real_ids(struct call *call) {
    struct call translated = *call;
    unsigned arguments = call_get_thread_id_index(call) < 0 ? 0 : call->row->thread_ids;
    for (; arguments; arguments &= arguments - 1) {
        long *id = &translated.arg[get_argument_index(arguments)];
        *id = thread_get_proxy_tid((int)*id);
    }
    return call_kernel(&translated);
}

nanos read_timespec(long address) {
    struct timespec time;
    if (!address)
        return NEVER;
    if (!copy_in(&time, address))
        return -EFAULT;
    return time.tv_sec < 0 || time.tv_nsec < 0 || time.tv_nsec >= SECOND ? -EINVAL
                                                                         : nanos_from(time);
}

nanos call_read_timeout(const struct call *call) {
    long timeout = call->arg[get_argument_index(call->row->timeout)];
    enum timeout_form form = call->row->timeout_form;
    struct timeval time;
    if (form == TIMEOUT_MILLISECONDS)
        return (int)timeout < 0 ? NEVER : (int)timeout * MILLISECOND;
    if (form != TIMEOUT_TIMEVAL_UPDATED || !timeout)
        return read_timespec(timeout);
    if (!copy_in(&time, timeout))
        return -EFAULT;
    if (time.tv_sec < 0 || time.tv_usec < 0)
        return -EINVAL;
    return nanos_add(nanos_from((struct timespec){time.tv_sec, 0}),
                     MIN(time.tv_usec, NEVER / MICROSECOND) * MICROSECOND);
}

/* Both kinds of time are two longs. */
static struct timespec encode_time(enum timeout_form form, nanos timeout) {
    return form == TIMEOUT_TIMEVAL_UPDATED
               ? (struct timespec){timeout / SECOND, timeout % SECOND / MICROSECOND}
               : timespec_from(timeout);
}

void call_replace_timeout(const struct call *call, nanos timeout, long words[7],
                          struct timespec *storage) {
    long *argument = &words[1 + get_argument_index(call->row->timeout)];
    for (int i = 0; i < 7; i++)
        words[i] = call->words[i];
    if (call->row->timeout_form == TIMEOUT_MILLISECONDS) {
        *argument = timeout == NEVER ? -1 : (timeout + MILLISECOND - 1) / MILLISECOND;
    } else {
        *storage = encode_time(call->row->timeout_form, timeout);
        *argument = timeout == NEVER ? 0 : (long)storage;
    }
}

void call_report_time_left(const struct call *call, struct deadline deadline) {
    if (call->row->timeout_form < TIMEOUT_TIMESPEC_UPDATED || deadline.time == NEVER)
        return;
    struct timespec left = encode_time(call->row->timeout_form, deadline_left(deadline));
    copy_out(call->arg[get_argument_index(call->row->timeout)], &left);
}

long call_restart_on_kernel_thread(const char *reason) {
    return fallback_request(reason) ?: RESTART_ALWAYS;
}

long call_restart_after_fallback(struct call *call, const char *reason) {
    return fallback_request_temporary(call->self) ? RESTART_ALWAYS
                                                  : call_restart_on_kernel_thread(reason);
}
