/* idiom.h: an everyday operation of threaded programs, and the tables that list them. */
#pragma once

#include "../harness.h"

struct idiom {
    const char *name;
    const char *description;
    /* One operation. All threads run it equally often, each with its own index from 0. */
    void (*run_step)(int worker_index);
    int thread_count;
    void (*set_up)(); /* optional */
    bool is_set_up_before_first_thread;
};

/* Each table ends with an empty row. */
extern const struct idiom call_idioms[], channel_idioms[], process_idioms[], sync_idioms[];
