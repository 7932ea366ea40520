#include "preload/inspector/output/frames.h"

#include "preload/inspector/symbols/stacks.h"

char *format_frame(const json_t *frame) {
    const char *function = get_string(frame, "function");
    const char *location = basename(get_string(frame, "location") ?: "an unknown location");
    return function ? format_string("%s (%s)", function, location) : xstrdup(location);
}

void print_frames(FILE *out, const json_t *frames, const char *indent, size_t max_count) {
    json_t *frame;
    size_t printed_count = 0;
    items_for_each(frame, frames) {
        /* Keep the system frame that the program called. Omit those that started the thread. */
        json_t *caller = json_array_get(frames, frame_index + 1);
        if (is_system_frame(frame) && (caller ? is_system_frame(caller) : printed_count > 0))
            continue;
        if (printed_count++ == max_count) {
            fprintf(out, "%s...\n", indent);
            return;
        }
        AUTO_FREE char *text = format_frame(frame);
        fprintf(out, "%s%s\n", indent, text);
    }
}
