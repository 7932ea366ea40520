// select reads no bits beyond the size of the descriptor table, whatever count it is given. Where
// the table is larger than an fd_set, it takes a larger set, even for a descriptor from before a
// fork.
#include "harness.h"
#include <sys/select.h>

enum { PAGE_BYTES = 4096, HIGH_FD = 2000, LIMIT = 4096 };
static int pipe_fds[2];

static void write_after_delay(int i) {
    sleep_ms(20);
    write_byte(pipe_fds[1], 'x');
}

static void select_one(int count, unsigned long *set, int fd) {
    set[fd / 64] = 1UL << fd % 64;
    thread_group writer = start_threads(1, write_after_delay);
    CHECK_EQ(select(count, (fd_set *)set, NULL, NULL, NULL), 1);
    CHECK_EQ(set[fd / 64], 1UL << fd % 64);
    CHECK_EQ(read_byte(fd), 'x');
    join_threads(writer);
}

// As in select(getdtablesize(), ...), with nothing readable after the set.
static fd_set *map_set_before_guard_page(void) {
    char *pages = map_shared_memory(2L * PAGE_BYTES);
    CHECK_EQ(mprotect(pages + PAGE_BYTES, PAGE_BYTES, PROT_NONE), 0);
    return (fd_set *)(pages + PAGE_BYTES) - 1;
}

static void test_oversized_count(void) {
    select_one(1 << 20, (unsigned long *)map_set_before_guard_page(), pipe_fds[0]);
}

static void test_without_threads(void) {
    fd_set *set = map_set_before_guard_page();
    FD_SET(pipe_fds[1], set);
    CHECK_EQ(select(1 << 20, NULL, set, NULL, NULL), 1);
}

static void test_high_descriptor(void) {
    select_one(HIGH_FD + 1, (unsigned long[LIMIT / 64]){0}, HIGH_FD);
}

int main(void) {
    set_soft_limit(RLIMIT_NOFILE, LIMIT);
    CHECK_EQ(pipe(pipe_fds), 0);
    test_oversized_count();
    CHECK_EQ(reap_child(start_child(test_oversized_count)), 0);
    CHECK_EQ(reap_child(start_child(test_without_threads)), 0);
    CHECK_EQ(dup2(pipe_fds[0], HIGH_FD), HIGH_FD);
    test_high_descriptor();
    CHECK_EQ(reap_child(start_child(test_high_descriptor)), 0);
}
