#include "runtime/activation.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"
#include "runtime/base/settings.h"
#include "runtime/fallback/transition.h"
#include "runtime/futex/io_uring.h"
#include "runtime/futex/robust.h"
#include "runtime/futex/wait_queue.h"
#include "runtime/io/file_ref.h"
#include "runtime/io/internal_fd.h"
#include "runtime/io/poller.h"
#include "runtime/io/transfer.h"
#include "runtime/memory/stack.h"
#include "runtime/memory/syscalls.h"
#include "runtime/process/id_lease.h"
#include "runtime/process/kernel_thread.h"
#include "runtime/process/lifecycle.h"
#include "runtime/process/main_thread.h"
#include "runtime/process/proc_file.h"
#include "runtime/sched/callbacks.h"
#include "runtime/sched/carrier_loop.h"
#include "runtime/sched/monitor.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/sched/parallelism.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/registry.h"
#include "runtime/signal/delivery.h"
#include "runtime/signal/direct.h"
#include "runtime/signal/forwarding.h"
#include "runtime/signal/routing.h"
#include "runtime/signal/trap.h"
#include "runtime/syscall/dispatch.h"
#include "runtime/syscall/restart.h"
#include "runtime/syscall/table.h"
#include "runtime/trace/observer.h"

#include <linux/prctl.h>

void runtime_reset(void) { memory_release_all(); }

static void install_kernel_state(struct thread *self) {
    robust_list_register(self);
    signal_follow_mask(self);
}

static nanos run_maintenance(nanos now) {
    main_thread_poll_scheduling();
    nanos next = thread_reclaim_exited(now);
    next = MIN(next, stacks_run_maintenance(now));
    next = MIN(next, observer_run_maintenance(now));
    return MIN(next, forwarding_run_maintenance(now));
}

static void install_callbacks(void) {
    trace_hooks = observer_hooks;
    sched_callbacks = (struct sched_callbacks){.poll = poller_poll,
                                               .poll_slot = poller_poll_slot,
                                               .notify_poller = poller_notify,
                                               .reclaim_thread = thread_reclaim,
                                               .install_kernel_state = install_kernel_state,
                                               .lease_id_block = id_lease_acquire,
                                               .route_signals = signals_route,
                                               .advance_fallback = fallback_advance,
                                               .run_maintenance = run_maintenance};
    memory_callbacks = (struct memory_callbacks){.is_exiting = signal_mask_shows_exit};
    signal_callbacks = (struct signal_callbacks){.can_restart_call = syscall_can_restart};
    io_callbacks = (struct io_callbacks){.transfer_proc_file = thread_file_transfer};
    process_callbacks = (struct process_callbacks){.thread_entry = syscall_start_thread};
}

static void adopt_main_state(struct thread *main, signal_set blocked) {
    size_t length;
    main->signal.blocked = blocked;
    signal_stack_adopt(main);
    kernel(get_robust_list, 0, &main->futex.robust_list, &length);
    kernel(prctl, PR_GET_NAME, main->name);
    __builtin_memcpy(carrier_name, main->name, sizeof carrier_name);
}

static bool can_wait_exactly(void) {
    struct epoll_event event;
    return kernel(epoll_pwait2, -1, &event, 1, nullptr, nullptr, 0) == -EBADF;
}

/* Everything that can fail, and that closing our descriptors undoes. */
static const char *prepare(signal_set blocked, bool (*open_more)(void)) {
    process_id = (int)kernel(getpid);
    install_callbacks();
    struct thread *main = carrier_loops_start(parallelism_get_usable(), DEFAULT_GROUP_SIZE);
    if (!main || !futex_start() || !descriptors_start())
        return "there is not enough memory";
    adopt_main_state(main, blocked);
    if (main->signal.stack.ss_flags & SS_ONSTACK)
        return "the first thread is started on a signal stack";
    if (io_uring_has_used_futexes())
        return IO_URING_FUTEX_REASON;
    if (!can_wait_exactly())
        return "epoll_pwait2 is missing or forbidden";
    if (!poller_start(file_refs_wake, file_refs_prefetch))
        return "there is no free descriptor";
    if (!process_calls_are_allowed())
        return "a seccomp filter forbids a system call that vtshim needs";
    if (!registry_reserve_id() || !id_lease_is_exclusive())
        return "no thread ids can be leased";
    if (open_more)
        internal_fds_open(open_more);
    stacks_start();
    syscall_table_start();
    return nullptr;
}

static bool start_first_carrier(void) {
    pool_request(slots.groups);
    return pool_grow();
}

static void run_monitor(struct carrier *self) {
    carrier_sleep(self, NEVER);
    if (!self->sched.stop_requested)
        monitor_run(self);
}

static const char *start_runtime(signal_set blocked, bool (*open_more)(void)) {
    const char *refusal = prepare(blocked, open_more);
    struct carrier *monitor_carrier =
        refusal ? nullptr : carrier_spawn(CARRIER_MONITOR, run_monitor);
    if (monitor_carrier && start_first_carrier()) {
        struct carrier *leader = carrier_self();
        signal_actions_adopt(trap_handle);
        signal_routing_start(leader->current);
        carrier_initialize(leader);
        if (platform.signals_targeting_main)
            bind_for_signals(process_id, platform.signals_targeting_main, "a timer aimed at it");
        store_release(&monitor, monitor_carrier);
        main_thread_adopt_state();
        carrier_wake(monitor_carrier);
        machine_publish_registers(&leader->current->registers, machine_get_thread_pointer());
        store_release(&runtime_mode, MODE_ACTIVE);

        return nullptr;
    }
    if (monitor_carrier)
        dedicated_carrier_stop(monitor_carrier);
    internal_fds_close();

    return refusal ?: "no kernel thread can be started for a carrier";
}

const char *runtime_activate(signal_set blocked, bool (*open_more)(void)) {
    void *program_register = machine_get_carrier();
    machine_set_carrier(no_carrier);
    const char *refusal = start_runtime(blocked, open_more);
    machine_set_carrier(program_register);
    return refusal;
}
