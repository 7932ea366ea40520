// Helpers for the observed programs. Each takes the name of a scenario as its first argument.
#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

// For a function that a stack must show: it is not inlined, and makes no tail call.
#define VISIBLE_FRAME [[gnu::noinline, gnu::optimize("no-optimize-sibling-calls")]] static

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), _exit(1)))

static inline pthread_t start_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    CHECK(!pthread_create(&thread, nullptr, body, argument));
    return thread;
}

static inline void *do_nothing(void *argument) { return argument; }
static inline void run_thread(void *(*body)(void *)) {
    pthread_join(start_thread(body, nullptr), nullptr);
}

// Tells the test that the scenario is ready, and returns when the test closes stdin.
static inline void wait_for_test(void) {
    puts("ready");
    fflush(stdout);
    getchar();
}

struct scenario {
    const char *name;
    void (*run)(void);
};

static inline int run_scenario(const struct scenario *scenarios, const char *name) {
    while (scenarios->name && strcmp(scenarios->name, name ?: "") != 0)
        scenarios++;
    CHECK(scenarios->name);
    scenarios->run();
    return 0;
}
