/* For plan_sites(), which is the part of patching that leaves this process's libc as it is. */
#include "preload/host.h"
#include "preload/patch/libc.c" /* NOLINT(bugprone-suspicious-include) */

#include "tests/unit/support.h"

#include <criterion/criterion.h>

static size_t count_syscalls(const uint8_t *code, const uint8_t *end) {
    size_t count = 0;
    for (size_t length; code < end; code += length ?: 1) {
        length = decoder_measure(code, end - code);
        count += length == 2 && code[0] == 0x0f && code[1] == 0x05;
    }
    return count;
}

Test(patch, nearly_every_site_in_this_libc_gets_a_sound_plan) {
    static struct site sites[STUB_COUNT];
    struct object libc = host_find_libc();
    const uint8_t *start = (uint8_t *)libc.text.start, *end = (uint8_t *)libc.text.end;
    cr_assert(has_standard_encoding(libc.unwind_index) && decoder_open());
    size_t planned = plan_sites(libc, sites), all = count_syscalls(start, end);
    const char *flaw = find_plan_error(sites, planned, start, end);
    cr_assert_null(flaw, "%s", flaw);
    cr_assert(all > 100 && planned >= all * 95 / 100, "%zu of %zu", planned, all);
}
