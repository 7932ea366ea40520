/*
 * startup.c: times a process from spawn to exit, without a thread and with one. The processes are
 * copies of this program, and so inherit its LD_PRELOAD.
 */
#include "harness.h"

#include <err.h>
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

constexpr int RUNS = 101;

extern char **environ;

static int compare_times(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double measure_median_lifetime_ms(char *role) {
    char *arguments[] = {"startup", role, nullptr};
    double times[RUNS];
    for (int i = 0; i < RUNS; i++) {
        pid_t child;
        int status;
        double start = get_monotonic_ns();
        errno = posix_spawn(&child, "/proc/self/exe", nullptr, nullptr, arguments, environ);
        if (errno != 0 || waitpid(child, &status, 0) != child)
            err(1, "cannot run a child");
        if (status != 0)
            errx(1, "the '%s' child ended with wait status %#x", role, status);
        times[i] = get_monotonic_ns() - start;
    }
    qsort(times, RUNS, sizeof *times, compare_times);
    return times[RUNS / 2] / 1e6;
}

int main(int argc, char **argv) {
    if (argc == 1) {
        printf("no_thread_ms=%.4f\n", measure_median_lifetime_ms("no-thread"));
        printf("one_thread_ms=%.4f\n", measure_median_lifetime_ms("one-thread"));
    } else if (strcmp(argv[1], "one-thread") == 0) {
        join_thread(start_thread(do_nothing, nullptr));
    } else if (strcmp(argv[1], "no-thread") != 0) {
        errx(2, "usage: startup [no-thread | one-thread]");
    }
    return 0;
}
