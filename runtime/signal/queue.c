#include "runtime/signal/queue.h"

#include "runtime/base/allocator.h"
#include "runtime/signal/pending_limit.h"
#include "runtime/signal/posix_timer.h"

struct queued_signal {
    struct link link; /* valid, as `length` is, only in the newest of a number */
    unsigned length;
    struct queued_signal *next; /* the newest's is the oldest */
    struct posix_timer *timer;
    siginfo_t info;
};

static PER_ACTIVATION size_t total_count, count_by_number[LAST_SIGNAL + 1];

static void add_to_counts(int number, int difference) {
    fetch_add(&total_count, difference);
    fetch_add(&count_by_number[number], difference);
}

static struct queued_signal *find_newest(struct signal_queue queue, int number) {
    list_for_each(struct queued_signal, newest, queue.lists)
        if (newest->info.si_signo == number)
            return newest;
    return nullptr;
}

static bool is_at_limit(void) { return load_relaxed(&total_count) >= read_signal_limit(); }

static void link_entry(struct signal_queue queue, struct queued_signal *entry,
                       struct queued_signal *newest) {
    entry->next = newest ? newest->next : entry;
    entry->length = newest ? newest->length + 1 : 1;
    if (newest) {
        newest->next = entry;
        list_remove(queue.lists, &newest->link);
    }
    list_append(queue.lists, &entry->link);
    add_to_counts(entry->info.si_signo, 1);
    fetch_or(queue.numbers, SIGNAL_BIT(entry->info.si_signo));
}

long signal_queue_append(struct signal_queue queue, const siginfo_t *info,
                         enum signal_origin origin) {
    int number = info->si_signo;
    struct queued_signal *newest = find_newest(queue, number);
    bool is_realtime = number >= FIRST_QUEUED_SIGNAL;
    bool is_from_timer = origin == ORIGIN_KERNEL && info->si_code == SI_TIMER;
    /* Past the limit, kill still succeeds. Its signal is then only a bit, with no siginfo_t. */
    bool is_refused = is_realtime && origin == ORIGIN_PROGRAM && is_at_limit();
    if (is_refused && info->si_code != SI_USER)
        return -EAGAIN;
    if (newest && (is_refused || (!is_realtime && !is_from_timer)))
        return 0;
    struct queued_signal *entry = memory_alloc_with_reserve(sizeof *entry);
    if (!entry)
        return -EAGAIN;
    entry->info = *info;
    entry->timer = nullptr;
    if (is_refused)
        entry->info.si_pid = entry->info.si_uid = 0;
    if (!is_from_timer || posix_timer_begin_signal(info, &entry->timer))
        link_entry(queue, entry, newest);
    else
        memory_free(entry, sizeof *entry);
    return 0;
}

bool signal_queue_take(struct signal_queue queue, int number, siginfo_t *info) {
    for (struct queued_signal *newest; (newest = find_newest(queue, number));) {
        struct queued_signal *oldest = newest->next;
        newest->next = oldest->next;
        if (!--newest->length) {
            list_remove(queue.lists, &newest->link);
            fetch_and(queue.numbers, ~SIGNAL_BIT(number));
        }
        *info = oldest->info;
        bool is_valid = !oldest->timer || posix_timer_end_signal(oldest->timer, info);
        memory_free(oldest, sizeof *oldest);
        add_to_counts(number, -1);
        if (is_valid)
            return true;
    }
    return false;
}

void signal_queue_discard(struct signal_queue queue, int number) {
    for (siginfo_t info; signal_queue_take(queue, number, &info);) {
    }
}

unsigned signal_queue_get_length(struct signal_queue queue, int number) {
    const struct queued_signal *newest = find_newest(queue, number);
    return newest ? newest->length : 0;
}

bool signal_queue_starts_with_timer(struct signal_queue queue, int number) {
    const struct queued_signal *newest = find_newest(queue, number);
    return newest && newest->next->timer;
}

bool signal_is_queued_anywhere(int number) { return load_seq_cst(&count_by_number[number]); }
