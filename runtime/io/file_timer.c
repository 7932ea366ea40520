#include "runtime/io/file_timer.h"

#include "runtime/io/progress.h"

#include <signal.h>

/* It repeats, because a kick that comes before the system call has no effect. */
COLD static int create_kick_timer(const struct call *call) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGNAL_KICK};
    event._sigev_un._tid = call->self->sched.carrier->tid;
    struct itimerspec times = {timespec_from(4 * MILLISECOND), timespec_from(call->deadline)};
    int id = -1;
    if (!kernel(timer_create, CLOCK_MONOTONIC, &event, &id))
        kernel(timer_settime, id, TIMER_ABSTIME, &times, nullptr);
    return id;
}

static bool may_have_timeout(enum descriptor_kind kind, enum direction direction) {
    return is_socket_kind(kind) || (kind == KIND_TERMINAL && direction == READING);
}

/* Zero or NEVER for none. With a VMIN, VTIME limits only the time between two bytes. */
static nanos query_timeout(struct file_ref *file, enum direction direction) {
    if (file->kind != KIND_TERMINAL)
        return file_ref_get_timeout(file, direction);
    struct read_minimum minimum = terminal_query_minimum(file);
    return minimum.byte_count ? NEVER : minimum.gap_milliseconds * MILLISECOND;
}

struct file_timer file_timer_start(struct call *call, struct file_ref *file,
                                   enum direction direction) {
    struct file_timer timer = {.file = file, .id = -1, .direction = direction};
    if (!file || !may_have_timeout(file->kind, direction) || runtime_mode != MODE_ACTIVE)
        return timer;
    nanos timeout = descriptor_get_cached_timeout(file_ref_peek_descriptor(file), direction);
    if (unlikely(call->deadline))
        timer.id = create_kick_timer(call);
    else if (timeout && timeout != NEVER)
        timer.started_at = clock_now();
    return timer;
}

long file_timer_stop(struct call *call, const struct file_timer *timer, long result) {
    if (unlikely(timer->id >= 0))
        kernel(timer_delete, timer->id);
    if (likely(!is_restart(result)) || result == RESTART_ALWAYS) /* which has made no attempt */
        return result;
    nanos timeout = timer->started_at ? query_timeout(timer->file, timer->direction) : 0;
    if (timeout && timeout != NEVER)
        call->deadline = nanos_add(timer->started_at, timeout);
    if (!timer->file || !call->deadline || time_until(call->deadline))
        return result;
    return call->done ?: timer->file->kind == KIND_TERMINAL ? 0 : -EAGAIN;
}
