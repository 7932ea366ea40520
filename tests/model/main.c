/*
 * usage: check [SCENARIO [PREEMPTIONS]]
 *
 * Explores the scenario, within its own bound unless one is given. Without one, lists them all.
 */
#include "tests/model/scenario.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const struct scenario *const __start_scenarios[], *const __stop_scenarios[];

static int check(const struct scenario *scenario, int bound) {
    unsigned long runs = explore(mock_kernel_reset, scenario->body, bound);
    if (runs && bound == UNBOUNDED)
        printf("%s: all %lu interleavings\n", scenario->name, runs);
    else if (runs)
        printf("%s: %lu interleavings, with preemptions up to %d\n", scenario->name, runs, bound);
    return !runs;
}

int main(int count, char **words) {
    for (const struct scenario *const *each = __start_scenarios; each < __stop_scenarios; each++) {
        if (count < 2)
            puts((*each)->name);
        else if (!strcmp(words[1], (*each)->name))
            return check(*each,
                         count > 2 ? (int)strtol(words[2], nullptr, 10) : (*each)->max_preemptions);
    }
    if (count > 1)
        fprintf(stderr, "there is no scenario named %s\n", words[1]);
    return count > 1 ? 2 : 0;
}
