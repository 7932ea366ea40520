/* target_list.h: finds the processes that have loaded the library. */
#pragma once

#include "preload/inspector/transport/target.h"

#include <stddef.h>

struct target_list {
    struct target *targets;
    size_t count;
};

/* Takes ownership of `target`. Does nothing if its pid is already in `list`. */
void target_list_add(struct target_list *list, struct target target);

/*
 * Adds `root_pid` and its descendants, or with zero all processes, each directly before its own
 * descendants. Omits those that lack the library, and those of other users.
 */
void target_list_add_tree(struct target_list *list, int root_pid);

int target_list_count_active(struct target_list list);

void target_list_free(struct target_list *list);
