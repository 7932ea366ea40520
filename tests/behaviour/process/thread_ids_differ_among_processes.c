// Live threads of different processes have different ids, also after the processes have closed
// every descriptor, changed their roots, users and namespaces, or installed a seccomp filter.
//
// may print: using kernel threads: the program installs a seccomp filter
#include "support/filters.h"
#include <sys/eventfd.h>

constexpr int PROCESS_COUNT = 6;
constexpr int THREAD_COUNT = 8;
constexpr int TOTAL_COUNT = PROCESS_COUNT * THREAD_COUNT;
static struct {
    pid_t ids[TOTAL_COUNT];
    int ready_count, done;
} *shared;
static int process_index;

static void publish_id(int index) {
    STORE(shared->ids[process_index * THREAD_COUNT + index], gettid());
    ADD(shared->ready_count, 1);
    WAIT_UNTIL(LOAD(shared->done));
    CHECK_EQ(gettid(), shared->ids[process_index * THREAD_COUNT + index]);
}

static void run_child(void) {
    // Only root can do these. The ids must differ either way.
    if (process_index % 3 == 1 && !unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC) &&
        !chroot(".") && !chdir("/"))
        (void)!setuid(60000 + process_index);
    thread_group threads = start_threads(THREAD_COUNT, publish_id);
    if (process_index % 2 == 0)
        forbid_syscall_in_all_threads(SYS_reboot);
    closefrom(STDERR_FILENO + 1);
    ADD(shared->ready_count, 1);
    join_threads(threads);
}

// Under vtshim: the lock that leases the block of `id`, as runtime/process/id_lease.c defines it.
static struct flock describe_lease(pid_t id) {
    return (struct flock){
        .l_type = F_WRLCK, .l_start = 0x7674'7368'0000'0000 + id % (1 << 22) / 512, .l_len = 1};
}

static void check_is_leased(pid_t id) {
    struct flock lease = describe_lease(id);
    int fd = eventfd(0, 0);
    CHECK_EQ(fcntl(fd, F_OFD_GETLK, &lease), 0);
    CHECK_EQ(lease.l_type, F_WRLCK);
    close(fd);
}

static pid_t last_id;
static void record_id(int) { last_id = gettid(); }

// After an exec the process prefers the same block. It must take another if that one is leased.
static void check_leased_block_is_skipped(pid_t id_before_exec) {
    struct flock lease = describe_lease(id_before_exec);
    CHECK(!fcntl(eventfd(0, 0), F_OFD_SETLK, &lease) || errno == EAGAIN);
    run_in_thread(record_id);
    CHECK(describe_lease(last_id).l_start != lease.l_start);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        check_leased_block_is_skipped((pid_t)parse_number(argv[1]));
        return 0;
    }
    pid_t children[PROCESS_COUNT];
    shared = map_shared_memory(sizeof *shared);
    for (process_index = 0; process_index < PROCESS_COUNT; process_index++) {
        children[process_index] = start_child(run_child);
        WAIT_UNTIL(LOAD(shared->ready_count) == (process_index + 1) * (THREAD_COUNT + 1));
    }
    for (int i = 0; i < TOTAL_COUNT; i++)
        for (int j = 0; j < i; j++)
            CHECK(shared->ids[i] != shared->ids[j], "threads %d and %d have one id", j, i);
    for (int i = 0; i < TOTAL_COUNT && is_parking_expected(); i++)
        check_is_leased(shared->ids[i]);
    STORE(shared->done, 1);
    for (int i = 0; i < PROCESS_COUNT; i++)
        CHECK_EQ(reap_child(children[i]), 0);
    if (!is_parking_expected())
        return 0;
    char id_text[16];
    run_in_thread(record_id);
    snprintf(id_text, sizeof id_text, "%d", last_id);
    CHECK_EQ(execl("/proc/self/exe", argv[0], id_text, nullptr), 0);
}
