// A tracer may detach while a task is stopped for a signal, which discards that signal. The
// program's calls still run exactly once, and its handlers still return.
#include "harness.h"
#include <dirent.h>
#include <sys/eventfd.h>
#include <sys/ptrace.h>

constexpr int WORKER_COUNT = 3;
constexpr int ROUND_COUNT = 60;
constexpr int MAX_TASKS = 64;
constexpr int GET_MDWE = 66;
static int ready_count, stop_requested;

__attribute__((noipa, aligned(64))) static long write_inline(long fd, const void *data, long size) {
    long result = SYS_write;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(fd), "S"(data), "d"(size)
                     : "rcx", "r11", "memory");
    return result;
}

static void make_calls(int) {
    int fd = eventfd(0, EFD_NONBLOCK);
    for (uint64_t sent = 1, received; !LOAD(stop_requested); sent++) {
        CHECK_EQ(write_inline(fd, &sent, sizeof sent), sizeof sent);
        CHECK(read(fd, &received, sizeof received) == sizeof received && received == sent);
        CHECK_EQ(raise(SIGUSR1), 0);
        ADD(ready_count, sent == 1);
    }
}

// Attaches to every task, and detaches from each at its first stop, or after interrupting it.
static int trace_once(pid_t pid) {
    char path[32];
    pid_t tasks[MAX_TASKS];
    int task_count = 0;
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *directory = opendir(path);
    CHECK(directory);
    for (struct dirent *entry; task_count < MAX_TASKS && (entry = readdir(directory));) {
        tasks[task_count] = (pid_t)strtol(entry->d_name, nullptr, 10);
        task_count += tasks[task_count] && !ptrace(PTRACE_SEIZE, tasks[task_count], 0, 0);
    }
    closedir(directory);
    sleep_ms(1);
    for (int i = 0; i < task_count; i++) {
        ptrace(PTRACE_INTERRUPT, tasks[i], 0, 0);
        waitpid(tasks[i], nullptr, __WALL);
        ptrace(PTRACE_DETACH, tasks[i], 0, 0);
    }
    return task_count;
}

int main(void) {
    if (is_parking_expected() && (getenv("VTSHIM_PATCH") || prctl(GET_MDWE, 0, 0, 0, 0) > 0))
        SKIP("without patching, every call depends on a signal");
    pid_t pid = getpid();
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    set_signal_handler(SIGUSR1, handle_signal_noop, SA_RESTART);
    thread_group workers = start_threads(WORKER_COUNT, make_calls);
    while (LOAD(ready_count) < WORKER_COUNT)
        sleep_ms(1);
    pid_t tracer = fork_checked();
    if (!tracer) {
        for (int round = 0; round < ROUND_COUNT; round++)
            if (!trace_once(pid))
                _exit(77);
        _exit(0);
    }
    int status = reap_child(tracer);
    if (status == 77)
        SKIP("ptrace is not permitted");
    CHECK_EQ(status, 0);
    STORE(stop_requested, 1);
    join_threads(workers);
}
