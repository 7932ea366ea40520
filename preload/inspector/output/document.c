#include "preload/inspector/output/document.h"

constexpr size_t DUMP_FLAGS = JSON_COMPACT | JSON_REAL_PRECISION(12);

json_t *document_create(const char *kind, int pid, const char *inactive_reason) {
    json_t *document = json_object();
    set_fields(document, "{si ss si ss ss?}", "version", DOCUMENT_VERSION, "kind", kind, "pid", pid,
               "mode", inactive_reason ? "kernel threads" : "active", "reason", inactive_reason);
    return document;
}

json_t *document_create_collection(const char *kind, json_t *processes) {
    return json_pack("{si ss so}", "version", DOCUMENT_VERSION, "kind", kind, "processes",
                     processes);
}

void document_print_json(FILE *out, const json_t *document) {
    json_dumpf(document, out, DUMP_FLAGS);
    fputc('\n', out);
}

void document_stream_json(FILE *out, const json_t *document, const char *field, size_t count,
                          json_t *(*create_item)(const void *context, size_t index),
                          const void *context) {
    fputc('{', out);
    json_dumpf(document, out, DUMP_FLAGS | JSON_EMBED);
    fprintf(out, ",\"%s\":[", field);
    for (size_t i = 0; i < count; i++) {
        json_auto_t *item = create_item(context, i);
        fputs(i ? "," : "", out);
        json_dumpf(item, out, DUMP_FLAGS);
    }
    fputs("]}\n", out);
}

void print_counts(FILE *out, json_t *counts) {
    const char *separator = "";
    const char *name;
    json_t *count;
    json_object_foreach(counts, name, count) {
        if (!json_integer_value(count))
            continue;
        fprintf(out, "%s%s %lld", separator, name, json_integer_value(count));
        separator = ", ";
    }
    fputs(*separator ? "\n" : "none\n", out);
}
