// Pins are sampled, so a scenario times a pin by the monitor's iterations, which CPU load delays
// as much as it delays the samples.
#pragma once

#include "scenario.h"

#include <sys/syscall.h>

constexpr long PIN_MS = 300;
constexpr size_t TASK_TEXT_SIZE = 4096;

// Copies the start of a file to `text`, which is empty if that fails.
static inline char *read_proc_file(const char *path, char *text) {
    int fd = open(path, O_RDONLY);
    ssize_t length = fd < 0 ? 0 : read(fd, text, TASK_TEXT_SIZE - 1);
    if (fd >= 0)
        close(fd);
    text[length > 0 ? length : 0] = 0;
    return text;
}

// Waits until /proc/`pid`/task/TID/`file` of some kernel task starts with `prefix`, copies it to
// `text` and returns TID. A process's own listing has virtual threads, so this tries each id that
// the kernel has assigned since `pid`.
static inline int wait_for_task_file(pid_t pid, const char *file, const char *prefix, char *text) {
    long id_limit = strtol(read_proc_file("/proc/sys/kernel/pid_max", text), nullptr, 10);
    for (;; usleep(1000)) {
        long last_id = strtol(strrchr(read_proc_file("/proc/loadavg", text), ' '), nullptr, 10);
        for (long step = 0; step <= (last_id - pid + id_limit) % id_limit; step++) {
            char path[64];
            int tid = (int)((pid + step) % id_limit);
            snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, file);
            if (!strncmp(read_proc_file(path, text), prefix, strlen(prefix)))
                return tid;
        }
    }
}

static inline long count_monitor_iterations(pid_t pid) {
    static const char key[] = "\nvoluntary_ctxt_switches:";
    char text[TASK_TEXT_SIZE];
    wait_for_task_file(pid, "status", "Name:\tvtshim\n", text);
    return strtol(strstr(text, key) + strlen(key), nullptr, 10);
}

// Returns once the monitor has begun and ended an iteration in which a sample was due.
static inline void wait_for_sample(pid_t pid) {
    constexpr int SAMPLE_PERIOD_MS = 5;
    constexpr int ITERATION_COUNT = 3;
    usleep(SAMPLE_PERIOD_MS * 1000);
    long first = count_monitor_iterations(pid);
    while (count_monitor_iterations(pid) < first + ITERATION_COUNT) {
    }
}

// Sleeps for at least `ms` between two samples.
static inline void sleep_between_samples(pid_t pid, long ms) {
    wait_for_sample(pid);
    usleep(ms * 1000);
    wait_for_sample(pid);
}

static inline int open_lock_file(const char *path) {
    int fd = open(path, O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0);
    return fd;
}

// Runs `locker` with the address of a descriptor, and keeps it blocked in flock for `ms`.
static inline void pin_on_file(void *(*locker)(void *), const char *path, long ms) {
    char call[32], text[TASK_TEXT_SIZE];
    int holder_fd = open_lock_file(path), waiter_fd = open_lock_file(path);
    CHECK(!flock(holder_fd, LOCK_EX));
    pthread_t thread = start_thread(locker, &waiter_fd);
    snprintf(call, sizeof call, "%d %#x ", SYS_flock, waiter_fd);
    wait_for_task_file(getpid(), "syscall", call, text);
    sleep_between_samples(getpid(), ms);
    close(holder_fd);
    pthread_join(thread, nullptr);
    close(waiter_fd);
}
