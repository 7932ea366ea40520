/* dump.c: `vtshim dump`. */
#include "preload/inspector/analysis/core_dump.h"
#include "preload/inspector/base/duration.h"
#include "preload/inspector/commands/commands.h"
#include "preload/inspector/commands/runner.h"
#include "preload/inspector/output/document.h"
#include "preload/inspector/output/frames.h"

constexpr int MAX_MEMBERS_SHOWN = 3;
constexpr int MAX_FRAMES_SHOWN = 24;
constexpr size_t GROUPS_PER_STACK = STATES + 1; /* one more for "bound" */

/* Threads with the same state and stack. */
struct thread_group {
    long long member_count;
    const struct dumped_thread *first_members[MAX_MEMBERS_SHOWN];
};

static json_t *describe_thread_at(const void *threads, size_t index) {
    return describe_thread((const struct dumped_thread *)threads + index);
}

static json_t *list_deadlock_ids(const struct dumped_thread *head) {
    json_t *ids = json_array();
    for (auto member = head; member; member = get_next_in_deadlock(member))
        json_array_append_new(ids, json_integer(member->record.id));
    return ids;
}

static void print_json(const struct thread_dump *dump) {
    json_t *deadlocks = json_array();
    for (size_t i = 0; i < dump->thread_count; i++)
        if (dump->threads[i].is_deadlock_head)
            json_array_append_new(deadlocks, list_deadlock_ids(&dump->threads[i]));
    json_auto_t *document = document_create("dump", dump->pid, nullptr);
    set_fields(document, "{so sO}", "deadlocks", deadlocks, "stacks", stack_get_table());
    if (dump->signal)
        set_fields(document, "{si so?}", "signal", dump->signal, "signaled_thread",
                   dump->signaled_id ? json_integer(dump->signaled_id) : nullptr);
    document_stream_json(stdout, document, "threads", dump->thread_count, describe_thread_at,
                         dump->threads);
}

static void print_thread(const struct dumped_thread *thread) {
    json_auto_t *entry = describe_thread(thread);
    const json_t *wait = json_object_get(entry, "waits");
    printf("  %lld \"%s\"", get_integer(entry, "id"), get_string(entry, "name"));
    if (json_object_get(entry, "carrier"))
        printf(" on carrier %lld", get_integer(entry, "carrier"));
    if (get_string(entry, "bound_by"))
        printf(", bound by %s", get_string(entry, "bound_by"));
    if (wait) {
        AUTO_FREE char *text = format_wait(wait);
        printf(": %s", text);
    }
    if (json_object_get(wait, "for_ms"))
        printf(", for %s%s", get_boolean(wait, "at_least") ? "at least " : "",
               FORMAT_DURATION(get_number(wait, "for_ms")));
    if (json_object_get(wait, "timeout_ms"))
        printf(", %s left", FORMAT_DURATION(get_number(wait, "timeout_ms")));
    putchar('\n');
}

static void print_deadlock(const struct dumped_thread *head) {
    long long length = 0;
    for (auto member = head; member; member = get_next_in_deadlock(member))
        length++;
    printf("\nDEADLOCK of %lld thread%s\n", length, get_plural_suffix(length));
    for (auto member = head; member; member = get_next_in_deadlock(member))
        print_thread(member);
}

/* Returns an empty group if `thread` is the first with its state and stack. */
static struct thread_group *find_group(const struct dumped_thread *thread,
                                       struct thread_group *groups) {
    const char *state = get_thread_state_name(thread);
    struct thread_group *group = &groups[thread->stack->id * GROUPS_PER_STACK];
    while (group->member_count &&
           strcmp(get_thread_state_name(group->first_members[0]), state) != 0)
        group++;
    return group;
}

static int compare_sizes_descending(const void *a, const void *b) {
    long long first = ((const struct thread_group *)a)->member_count;
    long long second = ((const struct thread_group *)b)->member_count;
    return (first < second) - (first > second);
}

/* Returns the groups, largest first. The caller frees the array. */
static struct thread_group *group_threads(const struct thread_dump *dump, size_t *group_count) {
    size_t capacity = json_array_size(stack_get_table()) * GROUPS_PER_STACK;
    struct thread_group *groups = XCNEWVEC(struct thread_group, capacity);
    *group_count = 0;
    for (size_t i = 0; i < dump->thread_count; i++) {
        struct thread_group *group = find_group(&dump->threads[i], groups);
        *group_count += !group->member_count;
        if (group->member_count < MAX_MEMBERS_SHOWN)
            group->first_members[group->member_count] = &dump->threads[i];
        group->member_count++;
    }
    qsort(groups, capacity, sizeof *groups, compare_sizes_descending);
    return groups;
}

static void print_group(const struct thread_group *group) {
    const struct dumped_thread *first = group->first_members[0];
    long long count = group->member_count;
    printf("\n%lld thread%s, %s\n", count, get_plural_suffix(count), get_thread_state_name(first));
    for (int i = 0; i < MIN(count, MAX_MEMBERS_SHOWN); i++)
        print_thread(group->first_members[i]);
    if (count > MAX_MEMBERS_SHOWN)
        printf("  and %lld more\n", count - MAX_MEMBERS_SHOWN);
    print_frames(stdout, first->stack->frames, "      ", MAX_FRAMES_SHOWN);
}

static void print_fatal_signal(const struct thread_dump *dump) {
    printf("\nEnded by signal %d (%s)\n", dump->signal, strsignal(dump->signal));
    for (size_t i = 0; i < dump->thread_count; i++) {
        if (dump->threads[i].record.id != dump->signaled_id)
            continue;
        print_thread(&dump->threads[i]);
        print_frames(stdout, dump->threads[i].stack->frames, "      ", MAX_FRAMES_SHOWN);
    }
}

static void print_text(const struct thread_dump *dump) {
    size_t group_count;
    struct thread_group *groups = group_threads(dump, &group_count);
    printf("Process %d: %zu thread%s in %zu group%s\n", dump->pid, dump->thread_count,
           get_plural_suffix((long long)dump->thread_count), group_count,
           get_plural_suffix((long long)group_count));
    if (dump->signal)
        print_fatal_signal(dump);
    for (size_t i = 0; i < dump->thread_count; i++)
        if (dump->threads[i].is_deadlock_head)
            print_deadlock(&dump->threads[i]);
    for (size_t i = 0; i < group_count; i++)
        print_group(&groups[i]);
    free(groups);
}

static void print_and_free(struct thread_dump dump, const struct options *options) {
    (options->as_json ? print_json : print_text)(&dump);
    free(dump.threads);
}

static void print_dump(const struct target *target, const struct options *options) {
    if (!skip_inactive_target(target, options))
        print_and_free(thread_dump_collect(target), options);
}

int run_dump_command(const struct options *options) {
    if (!options->core_path)
        return print_for_selection(options, print_dump, "\n");
    print_and_free(core_dump_read(options->core_path), options);
    return EXIT_SUCCESS;
}
