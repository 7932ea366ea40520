#include "preload/inspector/output/folded.h"

#include "runtime/base/common.h"

/* A semicolon in `name` would start another frame. */
static void print_frame(FILE *out, const char *name) {
    fputc(';', out);
    for (; *name; name++) {
        if (*name == ';')
            fputs("\\x3b", out);
        else
            fputc(*name, out);
    }
}

static char *fold_stack(const json_t *sample, const json_t *frames) {
    char *line = nullptr;
    size_t size = 0;
    FILE *out = open_memstream(&line, &size);
    if (!out)
        exit_out_of_memory();
    fputs(get_string(sample, "type"), out);
    print_frame(out, get_string(sample, "name"));
    if (json_object_get(sample, "thread"))
        fprintf(out, "-%lld", get_integer(sample, "thread"));
    for (size_t i = json_array_size(frames); i--;) {
        const json_t *frame = json_array_get(frames, i);
        AUTO_FREE char *module = format_string("[%s]", get_string(frame, "module"));
        print_frame(out, get_string(frame, "function") ?: module);
    }
    if (get_string(sample, "waits")) {
        AUTO_FREE char *wait = format_string("[%s]", get_string(sample, "waits"));
        print_frame(out, wait);
    }
    if (fclose(out))
        exit_out_of_memory();
    return line;
}

void folded_print(FILE *out, const json_t *profile) {
    json_auto_t *times = json_object(); /* stacks that differ only in their lines are merged */
    json_t *item;
    items_for_each(item, json_object_get(profile, "samples")) {
        AUTO_FREE char *line = fold_stack(
            item, json_array_get(json_object_get(profile, "stacks"), get_integer(item, "stack")));
        json_object_set_new(times, line,
                            json_real(get_number(times, line) + get_number(item, "time_ms")));
    }
    const char *line;
    json_object_foreach(times, line, item)
        fprintf(out, "%s %.0f\n", line, MAX(json_number_value(item) * 1000, 1));
}
