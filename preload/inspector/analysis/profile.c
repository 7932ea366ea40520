#include "preload/inspector/analysis/profile.h"

#include "preload/inspector/base/duration.h"
#include "preload/inspector/output/document.h"
#include "preload/inspector/output/names.h"
#include "preload/inspector/symbols/modules.h"
#include "preload/inspector/symbols/stacks.h"
#include "preload/inspector/transport/snapshot.h"

/* `samples` maps the JSON text of an entry without its time to the entry. */
static void add_sample(json_t *samples, const struct thread_sample *sample, bool by_name) {
    const struct thread_record *thread = &sample->thread;
    AUTO_FREE char *name = ESCAPE_ARRAY(thread->name);
    AUTO_FREE char *wait_kind =
        sample->cpu_time ? nullptr : format_wait_kind(thread) ?: xstrdup("runnable");
    json_auto_t *entry =
        json_pack("{ss so* ss si ss*}", "type", sample->cpu_time ? "cpu" : "wait", "thread",
                  by_name ? nullptr : json_integer(thread->id), "name", name, "stack",
                  stack_resolve(&sample->stack)->id, "waits", wait_kind);
    AUTO_FREE char *key = json_dumps(entry, JSON_COMPACT);
    set_fields(entry, "{sf}", "time_ms",
               get_number(json_object_get(samples, key), "time_ms") +
                   get_elapsed_ms(0, sample->cpu_time ?: sample->wait_time));
    json_object_set(samples, key, entry);
}

json_t *profile_collect(const struct target *target, nanos duration, bool by_name) {
    json_auto_t *samples = json_object();
    struct snapshot_totals totals;
    struct snapshot *snapshot = snapshot_request(
        target, REQUEST_PROFILE, (struct request_parameters){.duration = duration}, &totals);
    const struct message *message;
    while ((message = read_message_after_modules(snapshot, target->pid))) {
        if (message->type == MESSAGE_THREAD)
            add_sample(samples, &message->sample, by_name);
    }
    json_t *profile = document_create("profile", target->pid, nullptr);
    set_fields(profile, "{sf so sO}", "elapsed_ms",
               get_elapsed_ms(totals.first.now, totals.last.now), "samples",
               sort_values_descending(samples, "time_ms"), "stacks", stack_get_table());
    return profile;
}
