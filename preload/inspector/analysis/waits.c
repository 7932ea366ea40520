#include "preload/inspector/analysis/waits.h"

#include "preload/inspector/base/duration.h"
#include "preload/inspector/output/names.h"
#include "preload/inspector/symbols/lookup.h"

#include <linux/futex.h>
#include <pthread.h>

/*
 * Threads are captured one by one, so only waits that began before the dump are sure to overlap.
 * The margin is for the carriers' coarse clocks.
 */
constexpr nanos CLOCK_MARGIN = 50 * MILLISECOND;

/* `futex_words` is as large as a mutex, whose fields are part of glibc's ABI. */
static struct __pthread_mutex_s get_mutex(const struct thread_record *record) {
    struct __pthread_mutex_s mutex;
    static_assert(sizeof mutex == sizeof record->futex_words);
    memcpy(&mutex, record->futex_words, sizeof mutex);
    return mutex;
}

/* False only if the stack shows that the futex call was not glibc's own. */
static bool may_wait_in_glibc(const struct stack *stack) {
    const json_t *frame = json_array_get(stack->frames, 0);
    const char *module = get_string(frame, "module") ?: "?";
    if (!strcmp(get_string(frame, "function") ?: "", "syscall"))
        return false;
    return !strcmp(module, "?") || strstr(module, "libc.so") || strstr(module, "libc-2.");
}

/* Nothing marks a mutex, so this checks all that holds for a contended one. */
static bool waits_for_mutex(const struct dumped_thread *thread) {
    constexpr int LOCK_CONTENDED = 2;
    constexpr int KNOWN_KIND_BITS = 0x3ff;
    struct __pthread_mutex_s mutex = get_mutex(&thread->record);
    bool lock_names_owner =
        mutex.__lock & FUTEX_WAITERS && (mutex.__lock & FUTEX_TID_MASK) == mutex.__owner;
    bool is_plain = mutex.__lock == LOCK_CONTENDED && !mutex.__list.__next &&
                    (!mutex.__count || mutex.__kind & PTHREAD_MUTEX_RECURSIVE);
    return (lock_names_owner || is_plain) && mutex.__nusers && !(mutex.__kind & ~KNOWN_KIND_BITS) &&
           thread->record.futex % alignof(pthread_mutex_t) == 0 && may_wait_in_glibc(thread->stack);
}

static int compare_ids(const void *a, const void *b) {
    int first = ((const struct dumped_thread *)a)->record.id;
    int second = ((const struct dumped_thread *)b)->record.id;
    return (first > second) - (first < second);
}

static int compare_exit_words(const void *a, const void *b) {
    uint64_t first = ((const struct dumped_thread *)a)->record.exit_word;
    uint64_t second = ((const struct dumped_thread *)b)->record.exit_word;
    return (first > second) - (first < second);
}

/* A join waits on the word that is cleared when the thread exits, whatever glibc keeps in it. */
static void find_joined_ids(struct dumped_thread *threads, size_t count) {
    qsort(threads, count, sizeof *threads, compare_exit_words);
    for (struct dumped_thread *thread = threads; thread < threads + count; thread++) {
        const struct dumped_thread key = {.record.exit_word = thread->record.futex};
        const struct dumped_thread *joined =
            key.record.exit_word ? bsearch(&key, threads, count, sizeof key, compare_exit_words)
                                 : nullptr;
        thread->joined_id = joined ? joined->record.id : 0;
    }
}

/* An id that is not in `threads` is no owner. */
static struct dumped_thread *find_owner(const struct dumped_thread *thread,
                                        struct dumped_thread *threads, size_t count) {
    int id = thread->joined_id ?: waits_for_mutex(thread) ? get_mutex(&thread->record).__owner : 0;
    return bsearch(&(struct dumped_thread){.record.id = id}, threads, count, sizeof *threads,
                   compare_ids);
}

/* Each thread has at most one blocker, so revisiting a thread in one search means a new cycle. */
static void detect_cycle(struct dumped_thread *start) {
    struct dumped_thread *thread = start;
    for (; thread && !thread->search_root; thread = thread->blocker)
        thread->search_root = start;
    if (thread && thread->search_root == start)
        thread->is_deadlock_head = true;
}

void waits_resolve(struct dumped_thread *threads, size_t count, nanos dump_start_time) {
    find_joined_ids(threads, count);
    qsort(threads, count, sizeof *threads, compare_ids);
    for (struct dumped_thread *thread = threads; thread < threads + count; thread++) {
        const struct thread_record *record = &thread->record;
        if (record->park_cause == PARK_FUTEX)
            thread->owner = find_owner(thread, threads, count);
        if (record->deadline == NEVER && record->since < dump_start_time - CLOCK_MARGIN)
            thread->blocker = thread->owner;
    }
    for (size_t i = 0; i < count; i++)
        detect_cycle(&threads[i]);
}

static void describe_futex(json_t *wait, const struct dumped_thread *thread) {
    const struct thread_record *record = &thread->record;
    set_fields(wait, "{ss}", "object", lookup_variable(record->futex));
    if (thread->owner)
        set_fields(wait, "{ss si}", "kind", thread->joined_id ? "join" : "mutex", "owner",
                   thread->owner->record.id);
}

json_t *describe_wait(const struct dumped_thread *thread) {
    const struct thread_record *record = &thread->record;
    nanos now = record->captured_at;
    bool is_parked = record->park_cause >= 0;
    AUTO_FREE char *kind = format_wait_kind(record);
    if (!kind)
        return nullptr;
    AUTO_FREE char *descriptor = format_descriptor(&record->descriptor);
    json_t *wait = json_pack("{ss ss*}", "kind", kind, "object", descriptor);
    if (record->park_cause == PARK_FUTEX)
        describe_futex(wait, thread);
    if (!now) /* in a core file */
        return wait;
    set_fields(wait, "{sf}", "for_ms", get_elapsed_ms(record->since, now));
    if (!is_parked)
        set_fields(wait, "{sb}", "at_least", true);
    else if (record->deadline != NEVER)
        set_fields(wait, "{sf}", "timeout_ms", get_elapsed_ms(now, record->deadline));
    return wait;
}

char *format_wait(const json_t *wait) {
    const char *kind = get_string(wait, "kind");
    const char *object = get_string(wait, "object");
    if (!strcmp(kind, "mutex"))
        return format_string("mutex %s, held by thread %lld", object, get_integer(wait, "owner"));
    if (!strcmp(kind, "join"))
        return format_string("the end of thread %lld", get_integer(wait, "owner"));
    if (!strcmp(kind, "futex") && object)
        return format_string("futex %s", object);
    return format_string("%s%s%s", kind, object ? " on " : "", object ?: "");
}
