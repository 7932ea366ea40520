#include "runtime/sched/carrier.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"

#include <linux/prctl.h>
#include <sched.h>

constexpr int STACK_SIZE = 24 << 10;
constexpr int HANDLER_STACK_SIZE = 12 << 10;
constexpr int NESTED_HANDLERS = 2;

PER_ACTIVATION struct carrier *newest_carrier;
PER_ACTIVATION char carrier_name[THREAD_NAME_SIZE];

/* A broadcast holds the lock and waits out the spawns, so no carrier starts with stale credentials.
 */
static PER_ACTIVATION struct lock carrier_list_lock;
static PER_ACTIVATION unsigned spawn_count; /* in progress; rises only under the lock */
static PER_ACTIVATION const long *broadcast_words;
static PER_ACTIVATION bool broadcast_failed;

static struct carrier *allocate_record(void) {
    size_t signal_stack_size = NESTED_HANDLERS * platform.signal_frame_size + HANDLER_STACK_SIZE;
    char *memory = memory_alloc_permanent(STACK_SIZE + sizeof(struct carrier) + signal_stack_size);
    if (!memory)
        return nullptr;
    struct carrier *carrier = (struct carrier *)(memory + STACK_SIZE);
    carrier->trap_selector = SYSCALL_DISPATCH_FILTER_BLOCK;
    carrier->sched.stack_top = (char *)carrier;
    carrier->sched.signal_stack = (stack_t){.ss_sp = carrier + 1, .ss_size = signal_stack_size};
    carrier->sched.older = newest_carrier;
    store_release(&newest_carrier, carrier);
    return carrier;
}

/* The oldest is the leader's, which main refers to even after both have exited. */
static bool is_record_taken(const struct carrier *carrier) {
    return load_acquire(&carrier->sched.is_being_spawned) || load_acquire(&carrier->tid) ||
           !carrier->sched.older;
}

static struct carrier *acquire_record(enum carrier_role role, struct slot *slot) {
    struct carrier *carrier = newest_carrier;
    while (carrier && is_record_taken(carrier))
        carrier = carrier->sched.older;
    carrier = carrier ?: allocate_record();
    if (!carrier)
        return nullptr;
    carrier->signal.sampled = 0;
    carrier->sched.role = role;
    carrier->sched.slot = slot;

    carrier->sched.sleep_until = NEVER;
    carrier->sched.owner_thread = nullptr;
    carrier->sched.stop_requested = false;
    carrier->sched.kick_sent_at = 0;
    carrier->sched.broadcast_due = carrier->sched.broadcast_unanswered = false;
    carrier->sched.marks = (struct cpu_marks){};
    carrier->sched.switches_per_round = 1;
    return carrier;
}

void carrier_block_signals(signal_set blocked) {
    kernel(rt_sigprocmask, SIG_SETMASK, &blocked, nullptr, sizeof blocked);
}

bool carrier_initialize(struct carrier *self) {
    /* A call from our own text costs the kernel only a range check. */
    if (kernel(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, platform.own_image.start,
               (uintptr_t)trampolines_start - platform.own_image.start, &self->trap_selector))
        return false;
    kernel(sigaltstack, &self->sched.signal_stack, nullptr);
    carrier_block_signals(~CARRIER_SIGNALS);
    return true;
}

void carrier_disable_trap(void) {
    kernel(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF);
}

struct carrier *carrier_adopt(struct slot *slot, void (*work)(void *)) {
    struct carrier *leader = acquire_record(CARRIER_DEDICATED, slot);
    if (!leader)
        return nullptr;
    leader->tid = process_id;
    continuation_create(&leader->sched.continuation, leader->sched.stack_top, nullptr, work,
                        leader);
    machine_set_carrier(leader);
    return leader;
}

static void carrier_main(void *argument) {
    struct carrier *self = argument;
    machine_set_carrier(self);
    if (self->sched.role != CARRIER_MONITOR) {
        kernel(prctl, PR_SET_NAME, carrier_name);
        carrier_initialize(self);
    }
    self->sched.work(self);
}

/* Returns the id or -errno. */
static long start_kernel_thread(struct carrier *carrier, void (*work)(struct carrier *)) {
    const long flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                       CLONE_SYSVSEM | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    /* The child has our carrier until it sets its own, so no handler may run on it yet. */
    signal_set all = ~0UL;
    signal_set before = 0;
    kernel(rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    carrier->sched.work = work;
    long tid = machine_clone(flags, carrier->sched.stack_top, &carrier->tid, carrier_main, carrier);
    carrier_block_signals(before);
    store_release(&carrier->sched.is_being_spawned, false);
    fetch_add(&spawn_count, -1);
    return tid;
}

struct carrier *carrier_spawn(enum carrier_role role, void (*work)(struct carrier *)) {
    lock_acquire(&carrier_list_lock);
    struct carrier *carrier = acquire_record(role, carrier_self()->sched.slot);
    if (carrier) {
        store_relaxed(&carrier->sched.is_being_spawned, true);
        fetch_add(&spawn_count, 1);
    }
    lock_release(&carrier_list_lock);
    long result = carrier ? start_kernel_thread(carrier, work) : -EAGAIN;
    carrier_self()->sched.spawn_error = (int)MIN(result, 0);
    return result < 0 ? nullptr : carrier;
}

void carrier_wait_for_exit(int tid) {
    for (unsigned rounds = 0; tid != process_id && !kernel(tgkill, process_id, tid, 0);)
        spin_once(&rounds);
}

bool carrier_sleep(struct carrier *self, nanos deadline) {
    while (!exchange(&self->sched.wake_futex, 0))
        if (!kernel_futex_wait(&self->sched.wake_futex, 0, deadline))
            return false;
    return true;
}

void carrier_wake(struct carrier *carrier) {
    if (!exchange(&carrier->sched.wake_futex, 1))
        kernel_futex_wake(&carrier->sched.wake_futex);
}

/* Past RLIMIT_SIGPENDING a real-time signal is refused. A standard one only loses its details. */
constexpr int SIGNAL_LAST_RESORT_KICK = SIGFPE;

/* A tracer that detaches may discard a signal. A carrier that has no CPU only delays it. */
constexpr nanos KICK_TIMEOUT = 2 * SECOND;

void carrier_wait_for_kick(const struct carrier *carrier) {
    nanos deadline = deadline_after(KICK_TIMEOUT);
    for (unsigned rounds = 0; carrier_has_kick_pending(carrier) && time_until(deadline);)
        spin_once(&rounds);
}

void carrier_kick(struct carrier *carrier) {
    /* Real-time signals queue up, so only one is sent at a time. */

    nanos sent_at = load_seq_cst(&carrier->sched.kick_sent_at);
    nanos now = clock_now();
    if ((sent_at && now - sent_at < KICK_TIMEOUT) ||
        !compare_exchange(&carrier->sched.kick_sent_at, sent_at, now))
        return;
    int tid = load_relaxed(&carrier->tid);
    long error = kernel(tgkill, process_id, tid, SIGNAL_KICK);
    if (error == -EAGAIN)
        error = kernel(tgkill, process_id, tid, SIGNAL_LAST_RESORT_KICK);
    if (error)
        store_release(&carrier->sched.kick_sent_at, 0);
}

bool is_from_runtime(const siginfo_t *info) {
    return (info->si_code == SI_TKILL && info->si_pid == process_id) ||
           (info->si_code == SI_USER && !info->si_pid);
}

bool is_kick(const struct carrier *self, const siginfo_t *info) {
    return info->si_signo == SIGNAL_KICK ||
           (info->si_signo == SIGNAL_LAST_RESORT_KICK && carrier_has_kick_pending(self) &&
            is_from_runtime(info));
}

static bool has_bound_owner(const struct carrier *carrier) {
    struct thread *owner_thread = load_acquire(&carrier->sched.owner_thread);
    return owner_thread && load_relaxed(&owner_thread->sched.binding) != UNBOUND;
}

bool carriers_broadcast(const long words[7], const struct carrier *except, bool bound_too) {
    lock_acquire(&carrier_list_lock);
    for (unsigned rounds = 0; load_seq_cst(&spawn_count);)
        spin_once(&rounds);
    broadcast_words = words;
    broadcast_failed = false;
    carriers_for_each(carrier) {
        if (carrier == except || !load_acquire(&carrier->tid) ||
            (!bound_too && has_bound_owner(carrier)))
            continue;
        store_release(&carrier->sched.broadcast_unanswered, true);
        store_release(&carrier->sched.broadcast_due, true);
        if (carrier == carrier_self())
            carrier_answer_broadcast(carrier);
        else
            carrier_kick(carrier);
    }
    carriers_for_each(carrier) {
        unsigned rounds = 0;
        while (load_acquire(&carrier->sched.broadcast_unanswered) && load_acquire(&carrier->tid)) {
            spin_once(&rounds);
            carrier_kick(carrier);
        }
    }
    lock_release(&carrier_list_lock);
    return !load_relaxed(&broadcast_failed);
}

void carrier_answer_broadcast(struct carrier *self) {
    if (!exchange(&self->sched.broadcast_due, false))
        return;
    if (is_error(kernel_call_words(broadcast_words)))
        store_relaxed(&broadcast_failed, true);
    store_release(&self->sched.broadcast_unanswered, false);
}
