// The first threads can start, sleep and block when no descriptor is free. And when the limit on
// descriptors is raised after threads exist, they can block on the highest numbers it allows.
#include "harness.h"

enum { LOW_LIMIT = 64, HIGH_LIMIT = 1 << 20, FEW_THREADS = 8 };
static int read_fds[MANY_THREADS], write_fds[MANY_THREADS];
static struct rlimit limit;

static void sleep_then_read(int i) {
    sleep_ms(1);
    announce_blocking();
    if (i % 2)
        CHECK_EQ(poll(&(struct pollfd){read_fds[i], POLLIN}, 1, -1), 1);
    CHECK_EQ(read_byte(read_fds[i]), i % 100);
}

static void set_limit(rlim_t soft_limit) {
    limit.rlim_cur = soft_limit;
    CHECK_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
}

static void release_readers(thread_group group) {
    for (int i = 0; i < group.count; i++)
        write_byte(write_fds[i], i % 100);
    join_threads(group);
}

static void run_few_threads(int exhaust_descriptors) {
    for (int i = 0, pair[2]; i < FEW_THREADS; i++)
        open_unix_pair(pair), read_fds[i] = pair[0], write_fds[i] = pair[1];
    while (exhaust_descriptors && dup(2) >= 0) {
    }
    if (exhaust_descriptors)
        CHECK_ERRNO(dup(2), EMFILE);
    thread_group group = start_threads(FEW_THREADS, sleep_then_read);
    wait_until_blocked(FEW_THREADS);
    release_readers(group);
}

int main(void) {
    CHECK_EQ(getrlimit(RLIMIT_NOFILE, &limit), 0);
    int highest_limit = limit.rlim_max < HIGH_LIMIT ? limit.rlim_max : HIGH_LIMIT;
    if (highest_limit < 1024)
        SKIP("needs ulimit -Hn 1024");
    set_limit(LOW_LIMIT);
    pid_t pid = fork_checked();
    run_few_threads(!pid);
    if (!pid)
        exit(0);
    CHECK_EQ(reap_child(pid), 0);
    set_limit(highest_limit);
    for (int i = 0, pair[2]; i < MANY_THREADS; i++) {
        open_unix_pair(pair);
        read_fds[i] = highest_limit - 1 - i, write_fds[i] = pair[1];
        CHECK_EQ(dup2(pair[0], read_fds[i]), read_fds[i]);
        close(pair[0]);
    }
    thread_group group = start_threads(MANY_THREADS, sleep_then_read);
    wait_until_parked(MANY_THREADS);
    release_readers(group);
}
