#include "runtime/io/multiplex.h"

#include "runtime/base/allocator.h"
#include "runtime/io/transfer.h"
#include "runtime/signal/routing.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/time.h>

static struct saved_sets *get_saved_sets(const struct call *call) {
    return thread_get_scratch(call->self, 0);
}

static void restore_sets(const struct call *call) {
    if (!is_select_call(call) || !call->self->io.waiter_count) /* or else they are empty */
        return;
    const struct saved_sets *saved = get_saved_sets(call);
    for (int set = 0; set < SELECT_SETS; set++)
        if (call->arg[1 + set])
            machine_copy((void *)call->arg[1 + set], saved->words + set * saved->word_count,
                         saved->word_count * sizeof *saved->words);
}

/* Makes the call without its signal mask, which has been applied already. */
static long call_with_timeout(const struct multiplex *plan, nanos timeout) {
    const struct call *call = plan->call;
    struct timespec storage;
    long words[7];
    call_replace_timeout(call, timeout, words, &storage);
    if (call->row->signal_mask)
        words[1 + get_argument_index(call->row->signal_mask)] = 0;
    if (timeout)
        return file_refs_call_kernel(call->self, words);
    /* Even a call that does not wait is cut short by a kick, which may bring no handler. */
    long result =
        plan->epoll_set ? file_ref_attempt(plan->epoll_set, words) : kernel_call_words(words);
    return result == -EINTR ? RESTART_UNLESS_HANDLED : result;
}

/* Sets or clears the bit of `fd` in each of select's sets that had it. Returns how many did. */
static int mark_selected(const struct call *call, int fd, bool is_ready) {
    const struct saved_sets *saved = get_saved_sets(call);
    uint64_t bit = 1UL << fd % 64;
    uint64_t word;
    int count = 0;
    for (int set = 0; set < SELECT_SETS; set++) {
        uint64_t *address = (uint64_t *)call->arg[1 + set] + fd / 64;
        if (saved->words[set * saved->word_count + fd / 64] & bit && copy_in(&word, address)) {
            word = is_ready ? word | bit : word & ~bit;
            count += copy_out(address, &word);
        }
    }
    return count;
}

/* select fails for a number that is closed on entry, but reports one that is closed later ready. */
COLD static long select_with_closed_numbers(const struct multiplex *plan) {
    const struct call *call = plan->call;
    struct file_ref *waiters = call->self->io.waiters;
    struct file_ref *end = waiters + call->self->io.waiter_count;
    long result = -EBADF;
    for (unsigned round = 0; result == -EBADF && round <= call->self->io.waiter_count; round++) {
        for (struct file_ref *waiter = waiters; waiter < end; waiter++)
            if (file_ref_has_moved(waiter) &&
                kernel(fcntl, waiter->original_fd, F_GETFD) == -EBADF) {
                waiter->seen = POLLNVAL;
                mark_selected(call, waiter->original_fd, false);
            }
        result = call_with_timeout(plan, 0);
    }
    result = is_restart(result) ? 0 : result;
    for (const struct file_ref *waiter = waiters; waiter < end && result >= 0; waiter++)
        if (waiter->seen == POLLNVAL)
            result += mark_selected(call, waiter->original_fd, true);
    return result;
}

static long check_readiness(const struct multiplex *plan) {
    long result = call_with_timeout(plan, 0);
    return unlikely(result == -EBADF) && is_select_call(plan->call) &&
                   file_refs_hold_closed_file(plan->call->self)
               ? select_with_closed_numbers(plan)
               : result;
}

/*
 * Linux waits on the files that the numbers had on entry, and reports on those that they have
 * afterwards. So the first wait is on the duplicates of the closed files, which keeps them open.
 */
COLD static long wait_on_closed_files(const struct multiplex *plan, struct deadline deadline,
                                      long mask_address) {
    struct thread *self = plan->call->self;
    unsigned count = self->io.waiter_count;
    struct pollfd *entries = memory_alloc(count * sizeof *entries);
    if (!entries)
        return 0;
    for (unsigned i = 0; i < count; i++)
        entries[i] = (struct pollfd){load_relaxed(&self->io.waiters[i].fd),
                                     (short)self->io.waiters[i].events, 0};
    struct timespec timeout = timespec_from(deadline_left(deadline));
    long result = kernel_call(self, (long[7]){SYS_ppoll, (long)entries, count,
                                              deadline.time == NEVER ? 0 : (long)&timeout,
                                              mask_address, sizeof(signal_set)});
    memory_free(entries, count * sizeof *entries);
    if (is_restart(result) && !thread_has_signal_to_handle(self))
        return result; /* Linux would not have looked the numbers up again */
    bool is_interrupted = result == -EINTR || is_restart(result);
    long ready = check_readiness(plan);
    if (!ready)
        restore_sets(plan->call);
    return ready ?: is_interrupted ? result : 0;
}

/* A kick makes the kernel look the numbers up again, and so report on one that has been closed. */
static long wait_on_numbers(const struct multiplex *plan, struct deadline deadline) {
    struct thread *self = plan->call->self;
    long result = call_with_timeout(plan, MAX(deadline_left(deadline), 1));
    if (likely(!call_was_kicked(plan->call)) || result <= 0 || !self->io.waiter_count ||
        !file_refs_hold_closed_file(self) || thread_has_signal_to_handle(self))
        return result;
    restore_sets(plan->call);
    return RESTART_UNLESS_HANDLED;
}

static long wait_in_kernel(const struct multiplex *plan, struct deadline deadline,
                           enum pin_reason reason) {
    struct thread *self = plan->call->self;
    store_relaxed(&self->io.pin_reason, reason);
    long result = self->io.waiter_count && file_refs_hold_closed_file(self)
                      ? wait_on_closed_files(plan, deadline, 0)
                      : 0;
    if (!result)
        result = wait_on_numbers(plan, deadline);
    store_relaxed(&self->io.pin_reason, PIN_NONE);
    return result;
}

static enum arm_result arm_waiter(struct file_ref *waiter, enum pin_reason *reason) {
    if (!waiter->linked && !file_ref_link(waiter))
        return ARM_REFUSED;
    /* The link keeps a closed file across a kick. A signalfd shows a direct signal only to the
     * thread's own carrier, not to a poller. */
    if (thread_is_bound_in_place(waiter->thread))
        return ARM_REFUSED;
    if (unlikely(!waiter->classified))
        file_ref_classify(waiter);
    if (likely(!is_pinning(waiter->pin_reason)))
        return file_ref_arm(waiter);
    *reason = waiter->pin_reason;
    if (*reason == PIN_EPOLL_SET) /* another process may have added the member */
        descriptor_leave_poller(load_relaxed(&waiter->fd));
    return ARM_REFUSED;
}

/* A check reports a closed number, so it must wait until Linux would have woken the call. */
static bool must_skip_check(struct thread *self) {
    if (!self->io.waiter_count || likely(!file_refs_hold_closed_file(self)))
        return false;
    bool has_event = false;
    for (unsigned i = 0; i < self->io.waiter_count; i++)
        has_event |= exchange(&self->io.waiters[i].has_event, false);
    return !has_event && !thread_has_signal_to_handle(self);
}

static long park_between_checks(struct multiplex *plan, struct deadline deadline) {
    struct thread *self = plan->call->self;
    struct file_ref *waiters = plan->epoll_set ?: self->io.waiters;
    unsigned count = plan->epoll_set ? 1 : self->io.waiter_count;
    enum wait_end end = WAIT_AGAIN;
    long result = plan->all_drained || must_skip_check(self) ? 0 : check_readiness(plan);
    while (!result && end != WAIT_TIMED_OUT) {
        restore_sets(plan->call);
        if (end == WAIT_INTERRUPTED)
            return RESTART_UNLESS_HANDLED;
        enum arm_result outcome = ARM_DONE;
        enum pin_reason reason = PIN_NONE;
        for (unsigned i = 0; i < count; i++)
            outcome = MAX(outcome, arm_waiter(&waiters[i], &reason));
        if (outcome == ARM_REFUSED)
            return wait_in_kernel(plan, deadline, reason);
        if (outcome == ARM_DONE)
            end = count ? thread_wait(self, deadline, PARK_POLL, waiters->original_fd)
                        : thread_wait(self, deadline, PARK_SLEEP, 0);
        if (outcome == ARM_DONE && end != WAIT_TIMED_OUT && must_skip_check(self))
            continue;
        result =
            (plan->answer_from_event ? plan->answer_from_event(plan) : 0) ?: check_readiness(plan);
    }
    return result;
}

/* The address of the call's signal mask, 0 for none, or an error. */
static long find_mask(const struct call *call) {
    int index = get_argument_index(call->row->signal_mask);
    struct {
        long address, size;
    } mask = {0, 0};
    if (index < 0 || !call->arg[index])
        return 0;
    if (call->number != SYS_pselect6)
        mask.address = call->arg[index], mask.size = call->arg[index + 1];
    else if (!copy_in(&mask, call->arg[index]))
        return -EFAULT;
    if (mask.address && mask.size != sizeof(signal_set))
        return -EINVAL;
    return mask.address < 0 ? -EFAULT : mask.address;
}

/* Returns 0 or an error. */
static long apply_mask(struct call *call) {
    long address = find_mask(call);
    signal_set blocked;
    if (address <= 0)
        return address;
    if (!copy_in(&blocked, address))
        return -EFAULT;
    signal_block_for_call(call->self, blocked);
    return 0;
}

static long wait_for_events(struct multiplex *plan, struct deadline deadline) {
    struct call *call = plan->call;
    bool is_event_loop = plan->epoll_set && call_blocks_in_kernel(call);
    if (multiplex_is_resumed(call) || (!is_event_loop && plan->prepare(plan)))
        return park_between_checks(plan, deadline);
    call->self->io.waiter_count = 0; /* none has been linked */
    return wait_in_kernel(plan, deadline, PIN_NONE);
}

long multiplex(struct multiplex *plan) {
    struct call *call = plan->call;
    nanos timeout = call_read_timeout(call);
    long result = timeout < 0 ? timeout : apply_mask(call);
    bool masked = call->self->signal.restore_blocked;
    /* Only a mask of its own can interrupt a call that does not wait, and never epoll's. */
    bool waits = timeout || call->deadline ||
                 (masked && call->row->timeout_form == TIMEOUT_TIMESPEC_UPDATED);
    if (!result && !waits) {
        result = call_with_timeout(plan, 0);
    } else if (!result) {
        struct deadline deadline = call_get_deadline(call, timeout);
        result = wait_for_events(plan, deadline);
        call_report_time_left(call, deadline);
    }
    if (is_restart(result))
        return result;
    if (call->self->io.waiter_count)
        file_refs_release(call->self);
    if (masked)
        signal_end_call_mask(call->self);
    return result;
}

bool multiplex_add_waiter(struct multiplex *plan, int fd, uint32_t events) {
    struct thread *self = plan->call->self;
    struct descriptor *descriptor = descriptor_get(fd);
    if (!descriptor)
        return false;
    struct file_ref *waiter = &self->io.waiters[self->io.waiter_count++];
    file_ref_init(waiter, self, fd);
    file_ref_set_events(waiter, events, false);
    plan->all_drained &= !(events & ~(POLLIN | POLLPRI | POLLRDHUP)) && events & POLLIN &&
                         descriptor_is_drained(descriptor, waiter->edges);
    return true;
}

long call_kernel_for_time_left(struct call *call) {
    struct deadline deadline = {call->deadline ?: NEVER, CLOCK_MONOTONIC};
    struct timespec storage;
    long words[7];
    call_replace_timeout(call, MAX(deadline_left(deadline), 1), words, &storage);
    long result = file_refs_call_kernel(call->self, words);
    call_report_time_left(call, deadline);
    return result;
}

long multiplex_finish_as_kernel_thread(struct call *call) {
    struct deadline deadline = {call->deadline ?: NEVER, CLOCK_MONOTONIC};
    long result =
        wait_on_closed_files(&(struct multiplex){.call = call}, deadline, MAX(find_mask(call), 0));
    if (!result)
        return call_kernel_for_time_left(call);
    call_report_time_left(call, deadline);
    return is_restart(result) ? -EINTR : result;
}
