// Groups of threads: start_threads(count, function) runs function(0) to function(count - 1), and
// join_threads() joins them.
#pragma once
#include "check.h"
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

struct group_member {
    pthread_t id;
    void (*function)(int);
    int index;
};
typedef struct {
    int count;
    struct group_member *threads;
} thread_group;

static inline void *run_group_member(void *arg) {
    struct group_member *member = (struct group_member *)arg;
    member->function(member->index);
    return NULL;
}

static inline thread_group start_threads_with_attributes(int count, void (*function)(int),
                                                         const pthread_attr_t *attributes) {
    thread_group group = {
        count, (struct group_member *)calloc((unsigned)count, sizeof(struct group_member))};
    for (int i = 0; i < count; i++) {
        group.threads[i].function = function;
        group.threads[i].index = i;
        CHECK_EQ(
            pthread_create(&group.threads[i].id, attributes, run_group_member, &group.threads[i]),
            0);
    }
    return group;
}
static inline thread_group start_threads(int count, void (*function)(int)) {
    return start_threads_with_attributes(count, function, NULL);
}

static inline void join_threads(thread_group group) {
    for (int i = 0; i < group.count; i++)
        CHECK_EQ(pthread_join(group.threads[i].id, NULL), 0);
    free(group.threads);
}

static inline void run_in_thread(void (*function)(int)) {
    join_threads(start_threads(1, function));
}

// A thread count well above the CPU count.
static inline int get_oversubscribed_count(void) {
    return 2 * (int)sysconf(_SC_NPROCESSORS_ONLN) + 4;
}

static inline void join_cancelled_thread(pthread_t id) {
    void *result;
    CHECK_EQ(pthread_join(id, &result), 0);
    CHECK(result == PTHREAD_CANCELED);
}

static inline void cancel_threads(thread_group group) {
    for (int i = 0; i < group.count; i++)
        CHECK_EQ(pthread_cancel(group.threads[i].id), 0);
    for (int i = 0; i < group.count; i++)
        join_cancelled_thread(group.threads[i].id);
    free(group.threads);
}
