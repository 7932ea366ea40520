#include "runtime/signal/posix_timer.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"
#include "runtime/base/list.h"
#include "runtime/base/lock.h"
#include "runtime/signal/action.h"

#include <limits.h>
#include <sys/utsname.h>

constexpr unsigned BUCKET_COUNT = 512;

struct posix_timer {
    struct link link;
    int id, signal_number;
    int overrun, last_overrun; /* of the queued signal, and of the last one taken */
    bool is_queued;
    bool is_stale;   /* the queued signal predates a timer_settime or timer_delete */
    bool is_deleted; /* the queued signal is the last reference */
};

static PER_ACTIVATION struct {
    struct lock lock;
    struct list buckets[BUCKET_COUNT];
} timers;

static struct list *get_bucket(int id) { return &timers.buckets[(unsigned)id % BUCKET_COUNT]; }

static struct posix_timer *find_timer(int id) {
    list_for_each(struct posix_timer, timer, get_bucket(id))
        if (timer->id == id)
            return timer;
    return nullptr;
}

/* At a timer's first signal, since it may be older than the activation. nullptr for a bad id. */
static struct posix_timer *add_timer(const siginfo_t *info) {
    struct posix_timer *timer = kernel(timer_getoverrun, info->si_timerid) < 0
                                    ? nullptr
                                    : memory_alloc_with_reserve(sizeof *timer);
    if (timer) {
        *timer = (struct posix_timer){.id = info->si_timerid, .signal_number = info->si_signo};
        list_append(get_bucket(timer->id), &timer->link);
    }
    return timer;
}

bool posix_timer_begin_signal(const siginfo_t *info, struct posix_timer **result) {
    *result = nullptr;
    if (info->si_code != SI_TIMER)
        return true;
    lock_acquire(&timers.lock);
    struct posix_timer *timer = find_timer(info->si_timerid) ?: add_timer(info);
    bool is_first = true;
    if (timer && timer->signal_number == info->si_signo) {
        is_first = !timer->is_queued;
        long earlier_count = is_first || timer->is_stale ? 0 : timer->overrun + 1L;
        timer->overrun = (int)MIN(earlier_count + info->si_overrun, INT_MAX);
        timer->is_queued = true;
        timer->is_stale = false;
        *result = timer;
    }
    lock_release(&timers.lock);
    return is_first;
}

bool posix_timer_end_signal(struct posix_timer *timer, siginfo_t *info) {
    lock_acquire(&timers.lock);
    bool is_valid = !timer->is_stale;
    timer->is_queued = timer->is_stale = false;
    if (is_valid)
        info->si_overrun = timer->last_overrun = timer->overrun;
    if (timer->is_deleted)
        memory_free(timer, sizeof *timer);
    lock_release(&timers.lock);
    return is_valid;
}

/* Since Linux 6.13, timer_settime and timer_delete invalidate the timer's pending signal. */
COLD static bool kernel_drops_stale_signals(void) {
    static struct utsname system; /* guarded by timers.lock; too large for the stack */
    int version[2] = {};
    if (!system.release[0] && kernel(uname, &system))
        return true;
    const char *digit = system.release;
    for (size_t index = 0; index < ARRAY_LENGTH(version); index++, digit++)
        for (; *digit >= '0' && *digit <= '9'; digit++)
            version[index] = 10 * version[index] + *digit - '0';
    return version[0] > 6 || (version[0] == 6 && version[1] >= 13);
}

void posix_timer_reset(int id, bool is_deleted) {
    lock_acquire(&timers.lock);
    struct posix_timer *timer = find_timer(id);
    if (timer) {
        timer->last_overrun = 0;
        timer->is_stale = timer->is_queued && kernel_drops_stale_signals();
        timer->is_deleted = is_deleted;
        if (is_deleted)
            list_remove(get_bucket(id), &timer->link);
        if (is_deleted && !timer->is_queued)
            memory_free(timer, sizeof *timer);
    }
    lock_release(&timers.lock);
}

int posix_timer_get_overrun(int id, int kernel_count) {
    lock_acquire(&timers.lock);
    const struct posix_timer *timer = find_timer(id);
    /* A signalfd dequeues in the kernel, and the record does not see that. */
    bool is_current = timer && !signal_is_read_by_descriptor(timer->signal_number);
    int count = is_current ? timer->last_overrun : kernel_count;
    lock_release(&timers.lock);
    return count;
}
