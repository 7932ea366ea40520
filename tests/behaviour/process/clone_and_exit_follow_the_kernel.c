// clone3 validates a thread's arguments, a new thread or process gets a name that was written to
// main's comm, and a perf counter with `inherit` counts the threads that its owner starts.
// Only a counter's creator can disable it by prctl. New pidfds take the lowest free numbers.
// A process whose threads all call exit has the status of the last.
#include "harness.h"
#include <linux/perf_event.h>
#include <linux/sched.h>

static void check_name(int) {
    char name[16];
    CHECK(!prctl(PR_GET_NAME, name) && !strcmp(name, "renamed"), "%s", name);
}

static void check_name_in_child(void) { check_name(0); }

static void test_names(void) {
    int fd = open("/proc/self/comm", O_WRONLY);
    CHECK(write(fd, "renamed", 7) == 7 && !close(fd));
    run_in_thread(check_name);
    CHECK_EQ(reap_child(start_child(check_name_in_child)), 0);
}

static void test_invalid_arguments(void) {
    static char stack[4096];
    struct {
        struct clone_args known;
        char unknown[64];
    } request = {{.flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                           CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID |
                           CLONE_CHILD_CLEARTID,
                  .stack = (uintptr_t)stack,
                  .stack_size = sizeof stack,
                  .exit_signal = SIGCHLD}};
    CHECK_EQ(syscall(SYS_clone3, &request, sizeof request), -1);
    if (errno == ENOSYS) // from a container's filter
        return;
    CHECK_EQ(errno, EINVAL);
    request.known.exit_signal = 0;
    request.known.set_tid = (uintptr_t)stack;
    request.known.tls = request.known.parent_tid = (uintptr_t)pthread_self();
    CHECK_ERRNO(syscall(SYS_clone3, &request, sizeof request), EINVAL);
    request.unknown[sizeof request.unknown - 1] = 1;
    CHECK_ERRNO(syscall(SYS_clone3, &request, sizeof request), E2BIG);
}

constexpr long PAGE_COUNT = 500;

static void touch_pages(int) { memset(map_shared_memory(PAGE_COUNT * 4096), 1, PAGE_COUNT * 4096); }

// Returns -1 if kernel.perf_event_paranoid forbids it.
static int open_fault_counter(pid_t target, bool is_inherited) {
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_PAGE_FAULTS,
                                    .exclude_kernel = 1,
                                    .inherit = is_inherited};
    return (int)syscall(SYS_perf_event_open, &event, target, -1, -1, 0L);
}

static long read_counter(int fd) {
    long count;
    CHECK_EQ(read(fd, &count, sizeof count), sizeof count);
    return count;
}

static void test_inherited_counter(int) {
    int fd = open_fault_counter(0, true);
    run_in_thread(touch_pages);
    CHECK(fd < 0 || read_counter(fd) >= PAGE_COUNT);
}

static pid_t counted_tid;
static pthread_barrier_t round_barrier;

static void touch_pages_twice(int) {
    STORE(counted_tid, gettid());
    for (int round = 0; round < 2; round++) {
        pthread_barrier_wait(&round_barrier);
        touch_pages(0);
        pthread_barrier_wait(&round_barrier);
    }
}

static void disable_own_counters(int) { prctl(PR_TASK_PERF_EVENTS_DISABLE); }

static void test_counter_owner(int) {
    CHECK_EQ(pthread_barrier_init(&round_barrier, nullptr, 2), 0);
    thread_group counted = start_threads(1, touch_pages_twice);
    WAIT_UNTIL(LOAD(counted_tid));
    int fd = open_fault_counter(counted_tid, false);
    run_in_thread(disable_own_counters);
    for (int round = 0; round < 2; round++) {
        pthread_barrier_wait(&round_barrier);
        pthread_barrier_wait(&round_barrier);
        CHECK(fd < 0 || read_counter(fd) / PAGE_COUNT == 1, "round %d", round);
        disable_own_counters(0);
    }
    join_threads(counted);
}

static int create_pidfd(void) {
    int fd = -1;
    long pid = syscall(SYS_clone, CLONE_PIDFD | SIGCHLD, nullptr, &fd);
    if (!pid)
        _exit(0);
    CHECK_EQ(reap_child((pid_t)pid), 0);
    return fd;
}

static int create_ruleset(void) {
    uint64_t accesses = 1;
    int fd = (int)syscall(SYS_landlock_create_ruleset, &accesses, sizeof accesses, 0);
    return fd < 0 ? dup(STDERR_FILENO) : fd;
}

// vtshim's own descriptors start just below 1,024.
static void check_numbering(int (*create_descriptor)(void)) {
    pid_t pid = fork_checked();
    if (pid) {
        CHECK_EQ(reap_child(pid), 0);
        return;
    }
    struct rlimit limit;
    CHECK_EQ(getrlimit(RLIMIT_NOFILE, &limit), 0);
    set_soft_limit(RLIMIT_NOFILE, limit.rlim_max);
    start_idle_threads(1);
    while (dup(STDERR_FILENO) < 990) {
    }
    for (rlim_t expected = 991; expected < 1030 && limit.rlim_max > 2048; expected++)
        CHECK_EQ(create_descriptor(), expected);
    _exit(0);
}

static pthread_t main_thread;

static void exit_after_main(int) {
    CHECK_EQ(pthread_join(main_thread, nullptr), 0);
    syscall(SYS_exit, 5);
}

static void exit_one_by_one(void) {
    main_thread = pthread_self();
    start_threads(1, exit_after_main);
    syscall(SYS_exit, 3);
}

int main(void) {
    CHECK_EQ(reap_child(start_child(exit_one_by_one)), 5); // Linux 6.1 and later
    check_numbering(create_pidfd);
    check_numbering(create_ruleset);
    thread_group idle = start_idle_threads(1);
    test_names();
    test_invalid_arguments();
    run_in_thread(test_inherited_counter);
    run_in_thread(test_counter_owner);
    stop_idle_threads(idle);
}
