/* sys_epoll.c: the program's own epoll sets. */
#include "runtime/io/fd_lifetime.h"
#include "runtime/io/multiplex.h"
#include "runtime/io/parking.h"
#include "runtime/io/syscalls.h"
#include "runtime/io/transfer.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/sched/registry.h"

long sys_epoll_create(struct call *call) {
    long fd = call_kernel(call);
    descriptor_created_private(fd, KIND_EPOLL, false);
    return fd;
}

static bool prepare_epoll(struct multiplex *plan) {
    if (plan->epoll_set)
        file_ref_set_events(plan->epoll_set, EPOLLIN, true);
    return plan->epoll_set;
}

/* With few threads a wrong classification costs little, so the threshold is lower. */
static bool is_event_loop(long event_count) {
    constexpr unsigned SMALL_THREAD_COUNT = 24;
    return event_count >= (registry_get_size() <= SMALL_THREAD_COUNT ? 2 : 6);
}

long sys_epoll_wait(struct call *call) {
    /* With a zero timeout it is a single system call, which needs no reference. */
    struct file_ref *set =
        call_read_timeout(call) ? file_ref_acquire(call->self, 0, (int)call->arg[0]) : nullptr;
    /* A bound thread's set stays out of the poller, which would wake a carrier for nothing. Worse,
     * a signalfd in it is ready only for this thread, so a carrier's poll drops the event.
     * Any signal makes the set poll it again. */
    if (call_blocks_in_kernel(call) && descriptor_leave_poller((int)call->arg[0]))
        monitor_notify();
    long count =
        multiplex(&(struct multiplex){.call = call, .prepare = prepare_epoll, .epoll_set = set});
    /* An event loop multiplexes by itself, and is fastest on a kernel thread. */
    if (is_event_loop(count) && !call_blocks_in_kernel(call))
        bind_thread(call->self->id, BOUND, "an event loop");
    return count;
}

static enum descriptor_kind get_member_kind(struct call *call) {
    const struct descriptor *descriptor = descriptor_peek(call->arg[2]);
    enum descriptor_kind kind = descriptor ? load_relaxed(&descriptor->kind) : KIND_UNKNOWN;
    if (likely(kind > KIND_OPENED))
        return kind;
    const struct file_ref *member = call_acquire_file(call, 2);
    return member ? member->kind : KIND_FILE;
}

/* Any shared set may be a duplicate of this one, and must not stay in the poller either. */
COLD static void pin_set(int set_fd, enum pin_reason reason) {
    const struct descriptor *set = descriptor_get(set_fd);
    if (!set || load_relaxed(&set->pin_reason) == reason)
        return;
    descriptor_settings_changed(set_fd, reason);
    descriptor_leave_poller(set_fd);
    for (unsigned fd = 0; fd < descriptors_get_end() && !descriptor_is_private(set); fd++) {
        const struct descriptor *other = descriptor_peek(fd);
        if (other && load_relaxed(&other->kind) == KIND_EPOLL && !descriptor_is_private(other))
            descriptor_leave_poller((int)fd);
    }
}

long sys_epoll_ctl(struct call *call) {
    int set_fd = (int)call->arg[0];
    struct epoll_event event;
    long result = call_kernel(call);
    if ((int)call->arg[1] != EPOLL_CTL_ADD)
        return result;
    /* The kernel limits nested sets, and inside our poller the program's is one level deeper. */
    if ((result == -EINVAL || result == -ELOOP) && descriptor_leave_poller(set_fd))
        result = call_kernel(call);
    enum pin_reason reason = !result && copy_in(&event, call->arg[3])
                                 ? parking_check_epoll_member(get_member_kind(call), event.events)
                                 : PIN_NONE;
    if (unlikely(reason))
        pin_set(set_fd, reason);
    return result;
}
