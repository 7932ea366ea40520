#include "preload/inspector/analysis/thread_dump.h"

#include "preload/inspector/output/names.h"
#include "preload/inspector/symbols/modules.h"
#include "preload/inspector/transport/snapshot.h"

void thread_dump_add(struct thread_dump *dump, const struct thread_sample *sample) {
    if (dump->thread_count == dump->capacity) {
        dump->capacity = 2 * dump->capacity + 1;
        dump->threads = XRESIZEVEC(struct dumped_thread, dump->threads, dump->capacity);
    }
    dump->threads[dump->thread_count++] =
        (struct dumped_thread){.record = sample->thread, .stack = stack_resolve(&sample->stack)};
}

struct thread_dump thread_dump_collect(const struct target *target) {
    struct thread_dump dump = {.pid = target->pid};
    struct snapshot_totals totals;
    struct snapshot *snapshot =
        snapshot_request(target, REQUEST_DUMP, (struct request_parameters){}, &totals);
    const struct message *message;
    while ((message = read_message_after_modules(snapshot, target->pid))) {
        if (message->type == MESSAGE_THREAD)
            thread_dump_add(&dump, &message->sample);
    }
    waits_resolve(dump.threads, dump.thread_count, totals.first.now);
    return dump;
}

const char *get_thread_state_name(const struct dumped_thread *thread) {
    return thread->record.is_bound ? "bound" : thread_state_names[thread->record.state];
}

json_t *describe_thread(const struct dumped_thread *thread) {
    const struct thread_record *record = &thread->record;
    AUTO_FREE char *name = ESCAPE_ARRAY(record->name);
    AUTO_FREE char *binding_reason =
        *record->binding_reason ? ESCAPE_ARRAY(record->binding_reason) : nullptr;
    return json_pack("{si ss ss si ss* so* so*}", "id", record->id, "name", name, "state",
                     get_thread_state_name(thread), "stack", thread->stack->id, "bound_by",
                     binding_reason, "waits", describe_wait(thread), "carrier",
                     record->carrier ? json_integer(record->carrier) : nullptr);
}
