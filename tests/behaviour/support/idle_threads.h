// Threads that stay blocked, so that the rest of a program runs in a multithreaded process. Only
// one group may exist at a time. A signal handler that runs on one of them fails the program.
#pragma once
#include "blocked.h"
#include "descriptors.h"
#include "thread_group.h"

static int idle_pipe[2];

static inline void read_idle_pipe(int index) {
    announce_blocking();
    read_byte(idle_pipe[0]);
}

static inline thread_group start_idle_threads(int count) {
    CHECK_EQ(pipe2(idle_pipe, O_CLOEXEC), 0);
    thread_group group = start_threads(count, read_idle_pipe);
    wait_until_parked(count);
    return group;
}

static inline void stop_idle_threads(thread_group group) {
    for (int i = 0; i < group.count; i++)
        write_byte(idle_pipe[1], 'x');
    join_threads(group);
    close(idle_pipe[0]);
    close(idle_pipe[1]);
}
