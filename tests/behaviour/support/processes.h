// Children, limits and shared memory.
#pragma once
#include "check.h"
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static inline pid_t fork_checked(void) {
    pid_t pid = fork();
    CHECK(pid >= 0);
    return pid;
}

// The child's exit code, or 128 + the signal that killed it.
static inline int reap_child(pid_t pid) {
    int status;
    CHECK_EQ(waitpid(pid, &status, 0), pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

// Runs `function` in a child, which exits with 0 if it returns.
static inline pid_t start_child(void (*function)(void)) {
    pid_t pid = fork_checked();
    if (!pid) {
        function();
        _exit(0);
    }
    return pid;
}

static inline void set_soft_limit(int resource, rlim_t value) {
    struct rlimit limit;
    CHECK_EQ(getrlimit(resource, &limit), 0);
    limit.rlim_cur = value;
    CHECK_EQ(setrlimit(resource, &limit), 0);
}

// vtshim would fall back to kernel threads if the process set this limit itself.
static inline void set_soft_limit_from_outside(int resource, rlim_t value) {
    struct rlimit limit;
    CHECK_EQ(getrlimit(resource, &limit), 0);
    limit.rlim_cur = value;
    pid_t pid = fork_checked();
    if (!pid)
        _exit(syscall(SYS_prlimit64, getppid(), resource, &limit, NULL) != 0);
    CHECK_EQ(reap_child(pid), 0);
}

static inline void limit_tasks_from_outside(rlim_t task_count) {
    set_soft_limit_from_outside(RLIMIT_NPROC, task_count);
}

static inline void *map_shared_memory(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}
