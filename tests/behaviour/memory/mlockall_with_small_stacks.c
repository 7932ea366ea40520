// With mlockall called before or after the first thread, threads with small stacks can be created,
// cost little memory, keep their guard pages, and keep their whole stacks resident however long
// they block.
#include "harness.h"

enum {
    THREAD_COUNT = 16,
    STACK_SIZE = 64 << 10,
    PAGE_BYTES = 4096,
    ADDRESS_SPACE = 256 << 20,
    MAX_RSS_KB = 32 << 10
};
static int release_pipe[2];

static void wait_for_release(int i) {
    announce_blocking();
    read_byte(release_pipe[0]);
}

static void check_stacks(thread_group group) {
    for (int i = 0; i < group.count; i++) {
        unsigned char resident[STACK_SIZE / PAGE_BYTES];
        pthread_attr_t attributes;
        void *stack_base;
        size_t size;
        CHECK(!pthread_getattr_np(group.threads[i].id, &attributes) &&
              !pthread_attr_getstack(&attributes, &stack_base, &size) && size >= STACK_SIZE);
        pthread_attr_destroy(&attributes);
        CHECK_EQ(mincore(stack_base, STACK_SIZE, resident), 0);
        for (int k = 0; k < STACK_SIZE / PAGE_BYTES; k++)
            CHECK(resident[k] & 1, "page %d of stack %d is not resident", k, i);
        CHECK_ERRNO(write(release_pipe[1], (char *)stack_base - 1, 1), EFAULT);
    }
}

static void run_with_locked_memory(int early_count) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    CHECK_EQ(pipe(release_pipe), 0);
    thread_group early = start_threads_with_attributes(early_count, wait_for_release, &attributes);
    wait_until_blocked(early.count);
    CHECK_EQ(mlockall(MCL_CURRENT | MCL_FUTURE), 0);
    thread_group late = start_threads_with_attributes(THREAD_COUNT, wait_for_release, &attributes);
    wait_until_blocked(THREAD_COUNT);
    sleep_ms(1000);
    check_stacks(early);
    check_stacks(late);
    long rss = read_status_field("/proc/self/status", "VmRSS:");
    CHECK(rss > 0 && rss < MAX_RSS_KB, "%ld kB resident", rss);
    for (int i = 0; i < early.count + THREAD_COUNT; i++)
        write_byte(release_pipe[1], 'x');
    join_threads(early);
    join_threads(late);
    exit(0);
}

int main(void) {

    // Whatever goes wrong, no more than this can be locked.
    CHECK_EQ(setrlimit(RLIMIT_AS, &(struct rlimit){ADDRESS_SPACE, ADDRESS_SPACE}), 0);
    void *trial_mapping =
        mmap(NULL, 6 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    if (trial_mapping == MAP_FAILED)
        SKIP("needs ulimit -l 8192");
    munmap(trial_mapping, 6 << 20);
    pid_t lock_first_child = fork_checked();
    if (!lock_first_child)
        run_with_locked_memory(0);
    pid_t threads_first_child = fork_checked();
    if (!threads_first_child)
        run_with_locked_memory(THREAD_COUNT);
    CHECK_EQ(reap_child(lock_first_child), 0);
    CHECK_EQ(reap_child(threads_first_child), 0);
}
