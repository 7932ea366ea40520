#include "tests/model/mock_kernel.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"
#include "runtime/sched/monitor_request.h"
#include "tests/model/mock_files.h"

#include <err.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static PER_ACTIVATION struct sleeper {
    const unsigned *word;
    bool woken, kicked;
} sleepers[MAX_TASKS];
static PER_ACTIVATION bool monitor_notified;
static PER_ACTIVATION nanos time_of_day;

static char arena[4 << 20] __attribute__((aligned(PAGE)));
static size_t arena_used;

/* Most mapped pages are never touched, and clearing them would be most of a run's time. */
static void clear_touched_pages(void) {
    static bool was_touched[sizeof arena / PAGE];
    unsigned char is_resident[sizeof arena / PAGE];
    if (mincore(arena, arena_used, is_resident))
        err(2, "mincore");
    for (size_t page = 0; page < arena_used / PAGE; page++) {
        was_touched[page] |= is_resident[page] & 1;
        if (was_touched[page])
            memset(arena + page * PAGE, 0, PAGE);
    }
}

void mock_kernel_reset(void) {
    clear_touched_pages();
    arena_used = 0;
    memory_reset_state();
}

static long map(size_t size) {
    require(arena_used + size <= sizeof arena);
    arena_used += size;
    return (long)(arena + arena_used - size);
}

static long futex_sleep(const unsigned *word, unsigned value, const struct timespec *deadline) {
    struct sleeper *self = &sleepers[task_self()];
    if (*word != value)
        return -EAGAIN;
    *self = (struct sleeper){.word = word};
    return task_wait(is_set, &self->woken, deadline ? nanos_from(*deadline) : NEVER) ? 0
                                                                                     : -ETIMEDOUT;
}

static long futex_wake_all(const unsigned *word) {
    for (struct sleeper *sleeper = sleepers; sleeper < sleepers + MAX_TASKS; sleeper++)
        sleeper->woken |= sleeper->word == word;
    return 0;
}

/* A task's id is its number plus one. A kick's handler runs at once. */
static long send_signal(int tid, int number) {
    monitor_notified |= number == SIGNAL_NOTIFY;
    for (struct carrier *carrier = newest_carrier; carrier; carrier = carrier->sched.older)
        if (number == SIGNAL_KICK && carrier->tid == tid) {
            carrier->sched.kick_sent_at = 0;
            sleepers[tid - 1].kicked = carrier->sched.kicked = true;
        }
    return 0;
}

struct interruptible_wait {
    bool (*is_done)(const void *);
    const void *argument;
    const bool *kicked;
};

static bool is_done_or_kicked(const void *argument) {
    const struct interruptible_wait *wait = argument;
    return *wait->kicked || wait->is_done(wait->argument);
}

bool wait_unless_kicked(bool (*is_done)(const void *), const void *argument) {
    struct interruptible_wait wait = {is_done, argument, &sleepers[task_self()].kicked};
    task_wait(is_done_or_kicked, &wait, NEVER);
    return is_done(argument);
}

void set_time_of_day(nanos time) {
    store_seq_cst(&time_of_day, time);
    before_atomic();
    files_note_clock_set();
}

void wait_for_monitor_notification(nanos deadline) {
    task_wait(is_set, &monitor_notified, deadline);
    monitor_notified = false;
}

[[noreturn]] static void fail_with_message(const char *bytes, int length) {
    static char message[400];
    snprintf(message, sizeof message, "%.*s", length - 1, bytes);
    fail(message);
}

long mock_syscall(long number, long a, long b, long c, long d, long e, long f) {
    switch (number) { /* Other tasks cannot tell when these happen. */
    case SYS_clock_gettime:
        *(struct timespec *)b =
            timespec_from(a == CLOCK_REALTIME ? load_seq_cst(&time_of_day) : read_time());
        return 0;
    case SYS_mmap:
        return map(b);
    case SYS_madvise:
    case SYS_getcpu:
    case SYS_getrusage:
    case SYS_prctl:
    case SYS_rt_sigprocmask:
    case SYS_sigaltstack:
        return 0;
    default:
        break;
    }
    if (number == SYS_write && a == 2)
        fail_with_message((const char *)b, (int)c);
    before_atomic();
    if (number == SYS_futex && b == FUTEX_WAIT_BITSET_PRIVATE)
        return futex_sleep((unsigned *)a, c, (struct timespec *)d);
    if (number == SYS_futex && b == FUTEX_WAKE_PRIVATE)
        return futex_wake_all((unsigned *)a);
    if (number == SYS_tgkill)
        return send_signal((int)b, (int)c);
    return mock_file_call(number, (long[]){a, b, c, d, e, f});
}

/* What runtime/asm provides, beside the switch. */

const char trampolines_start[1];

long machine_syscall_interruptible(const long words[7], const unsigned *pending_work) {
    struct sleeper *self = &sleepers[task_self()];
    before_atomic();
    if (*pending_work & ~WORK_YIELD)
        return RESTART_ALWAYS;
    self->kicked = false;
    if (words[0] == CALL_UNTIL_KICKED)
        return wait_unless_kicked(is_set, &never), -EINTR;
    if (words[0] == CALL_UNTIL_SET)
        return task_wait(is_set, (const bool *)words[1], NEVER), 0;
    return kernel_call_words(words);
}

long machine_clone(long flags, void *stack_top, int *tid_word, void (*entry)(void *), void *with) {
    before_atomic();
    return *tid_word = task_start(entry, with) + 1;
}

long machine_load_word(const uint32_t *word) { return load_seq_cst(word); }

bool machine_copy(void *to, const void *from, size_t size) { return memcpy(to, from, size); }

/* Busy waits block, through the linker's --wrap, or they would have endless schedules. */

static bool is_free(const void *lock) { return !((const struct lock *)lock)->held; }

void __wrap_lock_wait_until_released(struct lock *lock) { task_wait(is_free, lock, NEVER); }

void __wrap_spin_once(unsigned *rounds) { task_spin(); }
