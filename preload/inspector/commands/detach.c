/* detach.c: `vtshim detach`. */
#include "preload/inspector/base/strings.h"
#include "preload/inspector/commands/commands.h"
#include "preload/inspector/commands/runner.h"
#include "preload/inspector/transport/snapshot.h"

#include <unistd.h>

constexpr int TIMEOUT_SECONDS = 60;
constexpr int POLL_INTERVAL_MS = 10;

/* The monitor exits once every thread has a kernel thread. */
static void wait_for_monitor_exit(const struct target *target) {
    for (int waited_ms = 0; !tgkill(target->pid, target->monitor_tid, 0);
         waited_ms += POLL_INTERVAL_MS) {
        if (waited_ms >= TIMEOUT_SECONDS * 1000)
            exit_with_error("process %d has begun to move to kernel threads, but has not finished "
                            "after %d s; vtshim list shows when it has",
                            target->pid, TIMEOUT_SECONDS);
        usleep(POLL_INTERVAL_MS * 1000);
    }
}

static void detach_active_process(const struct target *target) {
    struct snapshot_totals totals;
    /* The answer comes once a kernel thread has been started for every thread. */
    struct request_parameters parameters = {.duration = TIMEOUT_SECONDS * SECOND};
    struct snapshot *snapshot = snapshot_request(target, REQUEST_DETACH, parameters, &totals);
    while (snapshot_read_message(snapshot))
        continue;
    wait_for_monitor_exit(target);
    AUTO_FREE char *error = target_check_process(target->pid);
    if (error)
        exit_with_error("%s", error);
}

static void detach_inactive_process(int pid) {
    bool is_forbidden = target_forbid_activation(pid);
    struct target target = target_find(pid);
    free(target.inactive_reason);
    if (target.monitor_tid)
        detach_active_process(&target);
    else if (!is_forbidden)
        exit_with_error("process %d has no thread yet, and it or a new child may still become "
                        "active: preventing that needs permission to debug it, and the same "
                        "version of vtshim",
                        pid);
}

static void detach_target(const struct target *target, const struct options *options) {
    if (target->has_fallen_back) {
        print_inactive_target(target, options);
        return;
    }
    if (target->monitor_tid)
        detach_active_process(target);
    else
        detach_inactive_process(target->pid);
    char reason[] = DETACH_REASON;
    print_inactive_target(&(struct target){.pid = target->pid, .inactive_reason = reason}, options);
}

int run_detach_command(const struct options *options) {
    struct target_list list = select_targets(options);
    int status = print_for_targets(list, options, detach_target, "");
    if (options->with_children) {
        /* A child inherits the change only if it is forked after it, so look for others. */
        size_t done_count = list.count;
        target_list_add_tree(&list, *options->pids);
        struct target_list added = {.targets = list.targets + done_count,
                                    .count = list.count - done_count};
        status |= print_for_targets(added, options, detach_target, "");
    }
    target_list_free(&list);
    return status;
}
