/* Any entry gives usable settings, and at most one line of complaint. */
#include "runtime/base/settings.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *entry = strndup((const char *)data, size);
    capture_stderr();
    settings_read((char *[]){entry, nullptr});
    const char *said = get_captured_stderr();
    assert(!*said || is_one_message(said));
    assert(settings.carriers >= 0 && settings.carriers <= MAX_SLOTS);
    assert(settings.max_threads >= 0 && settings.max_threads <= MAX_THREADS);
    assert(settings.keepalive >= 0 && settings.pin_threshold >= 0);
    assert(settings.patch == !!settings.patch && settings.trace_pinned <= PIN_TRACE_FULL);
    assert(settings_select_program(entry) || settings.only[0]);
    free(entry);
    return 0;
}
