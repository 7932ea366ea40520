// Checks that state which Linux keeps for each thread is isolated to that thread.
#pragma once
#include "harness.h"

struct thread_state {
    void (*change)(void); // changes the calling thread
    int (*is_changed)(void);
};

static struct thread_state tested_state;

static inline void check_state(int expect_changed) {
    for (int round = 0; round < 10; round++) {
        CHECK_EQ(tested_state.is_changed(), expect_changed);
        sleep_ms(1);
    }
}

static inline void check_changed(int index) { check_state(1); }
static inline void check_unchanged(int index) { check_state(0); }

static inline void change_if_odd(int index) {
    if (index % 2)
        tested_state.change();
    thread_group children = start_threads(1, index % 2 ? check_changed : check_unchanged);
    check_state(index % 2);
    join_threads(children);
}

// The change affects the calling thread and the threads that it starts, and no other thread, even
// after the caller has exited.
static inline void check_isolation(void (*change)(void), int (*is_changed)(void)) {
    tested_state = (struct thread_state){change, is_changed};
    join_threads(start_threads(8, change_if_odd));
    join_threads(start_threads(16, check_unchanged));
    check_state(0);
}

// As check_isolation; other threads must still park afterwards.
static inline void check_isolation_and_parking(void (*change)(void), int (*is_changed)(void)) {
    check_isolation(change, is_changed);
    stop_idle_threads(start_idle_threads(MANY_THREADS));
}
