/* Any bytes give a sound plan. */
#include "preload/patch/decoder.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static bool opened;
    opened = opened || decoder_open();
    assert(opened);
    struct site sites[8];
    uint8_t *code = (uint8_t *)data; /* libFuzzer checks that it stays as it is */
    size_t count = sites_plan(code, code + size, decoder_measure, sites, ARRAY_LENGTH(sites));
    assert(!find_plan_error(sites, count, code, code + size));
    return 0;
}
