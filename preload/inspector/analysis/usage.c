#include "preload/inspector/analysis/usage.h"

#include "preload/inspector/analysis/thread_dump.h"
#include "preload/inspector/base/duration.h"
#include "preload/inspector/base/procfs.h"
#include "preload/inspector/output/document.h"
#include "preload/inspector/output/names.h"
#include "preload/inspector/symbols/modules.h"
#include "preload/inspector/transport/snapshot.h"

constexpr int BOUND_STATE = STATES;

/* One thread, or the sum of several. A process may have a million, so this is no JSON value. */
struct usage_row {
    nanos cpu_time, cpu_time_since_start, delay_sum;
    uint64_t delay_count;
    uint32_t state_counts[STATES + 1];
    /* Of the first thread, as far as a summary goes. */
    alignas(struct thread_record) char summary[THREAD_USAGE_SIZE -
                                               offsetof(struct thread_usage, thread)];
};

struct usage_table {
    struct usage_row *rows;
    size_t count, capacity;
};

static struct dumped_thread get_first_thread(const struct usage_row *row) {
    struct dumped_thread thread = {};
    memcpy(&thread.record, row->summary, sizeof row->summary);
    return thread;
}

static void append_row(struct usage_table *table, const struct thread_usage *usage) {
    if (table->count == table->capacity) {
        table->capacity = 2 * table->capacity + 1;
        table->rows = XRESIZEVEC(struct usage_row, table->rows, table->capacity);
    }
    struct usage_row *row = &table->rows[table->count++];
    *row = (struct usage_row){.cpu_time = usage->cpu_time,
                              .cpu_time_since_start = usage->cpu_time_since_start,
                              .delay_sum = usage->delay_sum,
                              .delay_count = usage->delay_count};
    row->state_counts[usage->thread.is_bound ? BOUND_STATE : usage->thread.state] = 1;
    memcpy(row->summary, &usage->thread, sizeof row->summary);
}

static void add_row(struct usage_row *sum, const struct usage_row *row) {
    sum->cpu_time = nanos_add(sum->cpu_time, row->cpu_time);
    sum->cpu_time_since_start = nanos_add(sum->cpu_time_since_start, row->cpu_time_since_start);
    sum->delay_sum = nanos_add(sum->delay_sum, row->delay_sum);
    sum->delay_count += row->delay_count;
    for (size_t state = 0; state < ARRAY_LENGTH(sum->state_counts); state++)
        sum->state_counts[state] += row->state_counts[state];
}

static int compare_names(const void *a, const void *b) {
    constexpr size_t OFFSET = offsetof(struct thread_record, name);
    return strncmp(((const struct usage_row *)a)->summary + OFFSET,
                   ((const struct usage_row *)b)->summary + OFFSET, THREAD_NAME_SIZE);
}

static void merge_equal_names(struct usage_table *table) {
    size_t merged_count = 0;
    qsort(table->rows, table->count, sizeof *table->rows, compare_names);
    for (size_t i = 0; i < table->count; i++) {
        if (merged_count && !compare_names(&table->rows[merged_count - 1], &table->rows[i]))
            add_row(&table->rows[merged_count - 1], &table->rows[i]);
        else
            table->rows[merged_count++] = table->rows[i];
    }
    table->count = merged_count;
}

static int compare_cpu_times_descending(const void *a, const void *b) {
    const struct usage_row *first = a, *second = b;
    if (first->cpu_time != second->cpu_time)
        return first->cpu_time < second->cpu_time ? 1 : -1;
    return (first->cpu_time_since_start < second->cpu_time_since_start) -
           (first->cpu_time_since_start > second->cpu_time_since_start);
}

static void set_times(json_t *object, const struct usage_row *row, double elapsed_ms) {
    double mean_delay_ms = (double)row->delay_sum / MILLISECOND / (double)MAX(row->delay_count, 1U);
    set_fields(object, "{sf sf so}", "cpu_percent",
               100 * get_elapsed_ms(0, row->cpu_time) / elapsed_ms, "cpu_total_ms",
               get_elapsed_ms(0, row->cpu_time_since_start), "delay_ms",
               row->delay_count ? json_real(mean_delay_ms) : json_null());
}

static void set_state_counts(json_t *object, const struct usage_row *row) {
    json_t *states = json_object();
    for (int state = 0; state <= BOUND_STATE; state++) {
        const char *name = state == BOUND_STATE ? "bound" : thread_state_names[state];
        set_fields(states, "{sI}", name, get_integer(states, name) + row->state_counts[state]);
    }
    set_fields(object, "{sI so}", "thread_count", sum_counts(states), "states", states);
}

static json_t *describe_row(const struct usage_row *row, double elapsed_ms, bool by_name) {
    struct dumped_thread thread = get_first_thread(row);
    AUTO_FREE char *name = ESCAPE_ARRAY(thread.record.name);
    json_t *entry = json_pack("{ss}", "name", name);
    if (by_name)
        set_state_counts(entry, row);
    else
        set_fields(entry, "{si ss so*}", "id", thread.record.id, "state",
                   get_thread_state_name(&thread), "waits", describe_wait(&thread));
    set_times(entry, row, elapsed_ms);
    return entry;
}

json_t *usage_collect(const struct target *target, nanos interval, size_t limit, bool by_name) {
    struct usage_table table = {.rows = XNEW(struct usage_row), .capacity = 1};
    struct usage_row sum = {};
    struct snapshot_totals totals;
    struct snapshot *snapshot = snapshot_request(
        target, REQUEST_USAGE, (struct request_parameters){.duration = interval}, &totals);
    const struct message *message;
    while ((message = read_message_after_modules(snapshot, target->pid))) {
        if (message->type != MESSAGE_THREAD_USAGE)
            continue;
        append_row(&table, &message->usage);
        add_row(&sum, &table.rows[table.count - 1]);
    }
    if (by_name)
        merge_equal_names(&table);
    qsort(table.rows, table.count, sizeof *table.rows, compare_cpu_times_descending);

    double elapsed_ms = MAX(get_elapsed_ms(totals.first.now, totals.last.now), 1);
    json_t *rows = json_array();
    for (size_t i = 0; i < MIN(table.count, limit); i++)
        json_array_append_new(rows, describe_row(&table.rows[i], elapsed_ms, by_name));
    AUTO_FREE char *name = procfs_read_name(target->pid);
    json_t *document = document_create("top", target->pid, nullptr);
    set_fields(document, "{ss sf}", "name", name, "elapsed_ms", elapsed_ms);
    set_state_counts(document, &sum);
    set_times(document, &sum, elapsed_ms);
    set_fields(document, "{sI so}", "omitted", (json_int_t)(table.count - json_array_size(rows)),
               by_name ? "groups" : "threads", rows);
    free(table.rows);
    return document;
}
