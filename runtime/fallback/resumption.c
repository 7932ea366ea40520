#include "runtime/fallback/resumption.h"

#include "runtime/base/kernel.h"
#include "runtime/base/text.h"
#include "runtime/io/internal_fd.h"
#include "runtime/io/progress.h"
#include "runtime/process/kernel_thread.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/registry.h"
#include "runtime/signal/routing.h"

#include <fcntl.h>
#include <linux/close_range.h>

enum stage : unsigned { HELD, RELEASED, FINALIZING, COMPLETE };

static PER_ACTIVATION struct {
    unsigned stage;
    unsigned uninitialized_count; /* threads in step 1, and the monitor */
    int monitor_id;
    bool has_own_descriptors; /* the monitor */
    nanos deadline;           /* for a thread that is in a long handler, or has jumped out of one */
} progress;

static void initialize_kernel_thread(struct thread *self) {
    /* One that was suspended has done this already, and a seccomp filter may now be in force. */
    if (!self->fallback.joined_suspended) {
        carrier_block_signals(~0UL);
        kernel_thread_install(self);
    }
    thread_become_kernel_thread(self);
    signals_move_to_kernel_queue(self, ~0UL);
    if (runtime_mode == MODE_INACTIVE)
        carrier_wait_for_exit(progress.monitor_id);
}

static void wait_until_all_initialized(bool is_counted) {
    constexpr nanos TIMEOUT_PER_THREAD = 100 * MICROSECOND;
    if (is_counted)
        store_relaxed(&progress.deadline,
                      deadline_after(SECOND + (nanos)registry_get_size() * TIMEOUT_PER_THREAD));
    if (is_counted && fetch_add(&progress.uninitialized_count, -1) == 1)
        kernel_futex_wake(&progress.uninitialized_count);
    for (unsigned left; (left = load_acquire(&progress.uninitialized_count));)
        kernel_futex_wait(&progress.uninitialized_count, left, NEVER);
}

/* Runs the handlers of signals that came while the call was suspended. True if that ends it. */
static bool is_interrupted(const struct thread *self, long result) {
    signal_set blocked = self->signal.blocked | signal_get_persistent_mask(self);
    signal_set due = 0;
    struct timespec zero_timeout = {0, 0};
    kernel(rt_sigpending, &due, sizeof due);
    due &= ~blocked & signals_get_handled();
    if (!due)
        return false;
    struct signal_action action = signal_action_get(__builtin_ctzl(due) + 1);
    /* glibc would not recognize a cancellation point here, but it checks again after EINTR. */
    bool ends_call = due & SIGNAL_BIT(SIGNAL_CANCEL) || handler_ends_call(&action, result);
    /* Another thread may take one that is for the process. Then this reports no EINTR. */
    return ends_call &&
           kernel(ppoll, nullptr, 0, &zero_timeout, &blocked, sizeof blocked) == -EINTR;
}

/* Without /proc we go by `resumed` alone, which is a few instructions early. */
static bool may_be_running(int tid) {
    char bytes[64];
    struct text path = TEXT_IN(bytes);
    text_add_task_directory(&path, tid, false);
    text_add(&path, "/stat");
    long fd =
        progress.has_own_descriptors ? kernel(openat, AT_FDCWD, bytes, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    long length = kernel(read, fd, bytes, sizeof bytes - 1);
    kernel(close, fd);
    bytes[MAX(length, 0)] = 0;
    const char *state = string_after_last(bytes, ')');
    return string_skip_prefix(state, " R") || string_skip_prefix(state, " D");
}

/* Such a thread may sleep on the allocator's lock, which looks like a blocked call in /proc. */
static bool is_preparing_call(const struct thread *thread) {
    return load_acquire(&thread->fallback.prepares_call) &&
           !load_acquire(&thread->sched.dedicated_carrier->sched.kernel_call);
}

static void wait_until_resumed(const struct thread *thread) {
    constexpr nanos MAX_CPU_TIME_BEFORE_CALL = MILLISECOND;
    clockid_t cpu_clock = clock_id_for_task(thread->sched.dedicated_carrier->tid);
    nanos cpu_time = NEVER;
    while (time_until(load_relaxed(&progress.deadline))) {
        if (load_acquire(&thread->fallback.resumed) && !is_preparing_call(thread)) {
            if (!thread->fallback.restarts_call ||
                !may_be_running(thread->sched.dedicated_carrier->tid))
                return;
            cpu_time = MIN(cpu_time, clock_read(cpu_clock));
            if (clock_read(cpu_clock) - cpu_time >= MAX_CPU_TIME_BEFORE_CALL)
                return;
        }
        clock_sleep(50 * MICROSECOND);
    }
}

void resumption_lead(void) {
    progress.monitor_id = carrier_self()->tid;
    progress.uninitialized_count = 1;
    threads_for_each(thread)
        progress.uninitialized_count += !thread->fallback.joined_suspended;
    /* A restarted call may soon return. Its thread must not see the descriptors that we open. */
    progress.has_own_descriptors = !kernel(close_range, 0, ~0U, CLOSE_RANGE_UNSHARE);
    carrier_block_signals(~0UL);
    store_release(&progress.stage, RELEASED);
    kernel_futex_wake(&progress.stage);
    if (runtime_mode == MODE_INACTIVE)
        return;
    wait_until_all_initialized(true);
    threads_for_each(thread)
        if (!thread->fallback.joined_suspended) {
            wait_until_resumed(thread);
            transfer_forbid_restart(thread);
        }
}

COLD void resumption_wait_for_blocked_calls(void) {
    nanos deadline = load_relaxed(&progress.deadline);
    bool needs_finalizer = load_acquire(&progress.stage) == RELEASED &&
                           (time_until(deadline) || internal_fds_have_duplicates());
    if (needs_finalizer && compare_exchange(&progress.stage, RELEASED, FINALIZING)) {
        carrier_wait_for_exit(progress.monitor_id);
        internal_fds_close_duplicates(); /* the kernel now holds their files */
        store_release(&progress.stage, COMPLETE);
        kernel_futex_wake(&progress.stage);
    }
    while (load_acquire(&progress.stage) == FINALIZING &&
           kernel_futex_wait(&progress.stage, FINALIZING, deadline)) {
    }
}

long resumption_wait(struct thread *self, long result) {
    /* One that was suspended takes no kick, and a thread that has yet to join may need its answer.
     */
    while (load_acquire(&progress.stage) == HELD)
        if (!kernel_futex_wait(&progress.stage, HELD,
                               self->fallback.joined_suspended ? deadline_after(MILLISECOND)
                                                               : NEVER))
            carrier_answer_broadcast(carrier_self());
    initialize_kernel_thread(self);
    bool alone = runtime_mode == MODE_INACTIVE;
    if (!alone)
        wait_until_all_initialized(!self->fallback.joined_suspended);

    signal_set blocked = signal_get_persistent_mask(self);
    bool restarts_call = is_restart(result) && (result != RESTART_ALWAYS || self->io.file_count);
    if (restarts_call && is_interrupted(self, result)) {
        restarts_call = false;
        result = -EINTR;
    }
    carrier_block_signals(blocked);
    if (alone)
        return result; /* a handler may have forked, and an inactive runtime's child has no `self`
                        */
    self->fallback.restarts_call = restarts_call;
    self->fallback.prepares_call &= restarts_call;
    store_release(&self->fallback.resumed, true);
    if (!restarts_call)
        resumption_wait_for_blocked_calls();
    return result;
}
