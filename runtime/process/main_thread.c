#include "runtime/process/main_thread.h"

#include "runtime/base/platform.h"
#include "runtime/base/settings.h"
#include "runtime/base/text.h"
#include "runtime/io/internal_fd.h"
#include "runtime/process/directory_entry.h"
#include "runtime/process/proc_file.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/sched/registry.h"
#include "runtime/sched/thread_clock.h"
#include "runtime/signal/direct.h"
#include "runtime/signal/side_effect.h"

#include <fcntl.h>
#include <sys/resource.h>

/* One line of /proc/self/timers. A timer's "signal" line comes before its "notify" line. */
static void examine_timer_line(const char *line, uint64_t *signal_number) {
    const char *signal_value = string_skip_prefix(line, "signal: ");
    const char *value = string_skip_prefix(line, "ClockID: ");
    uint64_t number;
    if (signal_value) {
        string_parse_number(signal_value, signal_number);
    } else if (string_skip_prefix(line, "notify: signal/tid.")) {
        bind_for_signals(process_id, SIGNAL_BIT(*signal_number), "a timer aimed at it");
    } else if (value && string_parse_number(value + (*value == '-'), &number) &&
               clock_get_thread_id((clockid_t)(*value == '-' ? -number : number)) >= 0) {
        bind_thread(process_id, BOUND, "a timer on its CPU clock");
    }
}

static void examine_timers(int fd) {
    char bytes[512] = {}, line_bytes[48];
    struct text line = TEXT_IN(line_bytes);
    uint64_t signal_number = 1;
    for (long length; (length = kernel(read, fd, bytes, sizeof bytes)) > 0;) {
        for (long i = 0; i < length; i++) {
            text_add_bytes(&line, &bytes[i], 1);
            if (bytes[i] == '\n') {
                examine_timer_line(line_bytes, &signal_number);
                line = TEXT_IN(line_bytes);
            }
        }
    }
}

/* A pipe's ends usually have consecutive numbers. The pairing is only a hint, for quick wake-ups.
 */
static void pair_with_previous_pipe(int fd, const char *inode_text) {
    static PER_ACTIVATION struct {
        uint64_t inode;
        int fd;
    } previous;
    uint64_t inode = 0;
    string_parse_number(inode_text, &inode);
    if (inode && inode == previous.inode)
        descriptors_pair(descriptor_get(previous.fd), descriptor_get(fd), (int[]){previous.fd, fd});
    previous.inode = inode;
    previous.fd = fd;
}

static void examine_descriptor(int directory, const char *name) {
    char target[256] = "";
    int fd = proc_parse_name(name);
    if (fd < 0 || fd == directory ||
        kernel(readlinkat, directory, name, target, sizeof target - 1) < 0)
        return;
    file_signals_adopt(fd);
    const char *pipe_inode = string_skip_prefix(target, "pipe:[");
    if (string_equals(target, "anon_inode:[perf_event]"))
        bind_thread(process_id, BOUND, "perf_event_open");
    else if (pipe_inode)
        pair_with_previous_pipe(fd, pipe_inode);
    else if (*target == '/')
        proc_file_track(fd, &(struct resolved_path){.anchor = AT_FDCWD, .text = target});
}

static void examine_descriptors(int directory) {
    char entries[1024] = {};
    struct call listing = {.words = {SYS_getdents64, directory, (long)entries, sizeof entries}};
    for (long length; (length = call_raw(&listing)) > 0;) {
        for (long offset = 0; offset < length;) {
            const struct directory_entry *entry =
                (const struct directory_entry *)(entries + offset);
            examine_descriptor(directory, directory_entry_get_name(&listing, entry));
            offset += entry->length;
        }
    }
}

static PER_ACTIVATION long timers_fd, descriptors_fd;

static bool open_proc_files(void) {
    timers_fd = kernel(openat, AT_FDCWD, "/proc/self/timers", O_RDONLY | O_CLOEXEC);
    descriptors_fd = kernel(openat, AT_FDCWD, "/proc/self/fd", O_RDONLY | O_CLOEXEC | O_DIRECTORY);
    return true;
}

void main_thread_adopt_state(void) {
    internal_fds_open(open_proc_files);
    examine_timers((int)timers_fd);
    kernel(close, timers_fd);
    examine_descriptors((int)descriptors_fd);
    kernel(close, descriptors_fd);
}

static bool have_equal_affinity(int tid, int other_tid) {
    uint64_t masks[2][MAX_SLOTS / 64] = {};
    kernel(sched_getaffinity, tid, sizeof masks[0], masks[0]);
    kernel(sched_getaffinity, other_tid, sizeof masks[1], masks[1]);
    for (size_t i = 0; i < ARRAY_LENGTH(masks[0]); i++)
        if (masks[0][i] != masks[1][i])
            return false;
    return true;
}

COLD void main_thread_check_scheduling(void) {
    int pool_tid = monitor->tid;
    const struct thread *main = get_main_thread();
    if (load_seq_cst(&main->sched.binding) == BOUND_HERITABLE)
        return;
    bool has_own_priority =
        kernel(getpriority, PRIO_PROCESS, process_id) !=
            kernel(getpriority, PRIO_PROCESS, pool_tid) ||
        kernel(sched_getscheduler, process_id) != kernel(sched_getscheduler, pool_tid);
    if (!has_own_priority && have_equal_affinity(process_id, pool_tid))
        return;
    /* Main makes its own changes on the leader, and only then repeats them on the pool. */
    if (thread_self() == main || load_seq_cst(&main->sched.dedicated_carrier->current) != main)
        bind_thread(process_id, BOUND_HERITABLE,
                    has_own_priority ? "scheduling priority" : "CPU affinity");
}

/* A check takes six system calls, which is several times the cost of starting a thread. */
constexpr nanos MAIN_INTERVAL = 100 * MICROSECOND;
constexpr nanos BURST_INTERVAL = 2 * MILLISECOND;
constexpr nanos MONITOR_INTERVAL = 20 * MILLISECOND;

static void check_scheduling_after(nanos interval, nanos *checked_at) {
    nanos now = clock_now();
    if (now - *checked_at < interval)
        return;
    *checked_at = now;
    main_thread_check_scheduling();
}

void main_thread_poll_scheduling(void) {
    static PER_ACTIVATION nanos checked_at;
    check_scheduling_after(MONITOR_INTERVAL, &checked_at);
}

void main_thread_prepare_to_spawn(const struct thread *self) {
    static PER_ACTIVATION nanos checked_at;
    static PER_ACTIVATION unsigned kernel_call_count;
    const struct carrier *carrier = self->sched.carrier;
    /* In a burst of creations and joins, main cannot have heard from another process. */
    if (carrier->sched.kernel_calls == kernel_call_count && self->sched.park_cause == PARK_FUTEX &&
        carrier_holds_slot(carrier) && carrier->sched.now - checked_at < BURST_INTERVAL)
        return;
    kernel_call_count = carrier->sched.kernel_calls;
    check_scheduling_after(MAIN_INTERVAL, &checked_at);
}
