// /proc/self/maps describes stacks truthfully, as conservative garbage collectors require: a guard
// of any size is inaccessible, and the pages of every private writable mapping can be read.
#include "harness.h"
#include <gnu/libc-version.h>
#include <sys/uio.h>

enum { PAGE_SIZE = 4096, TOTAL_SIZE = 1 << 20, THREAD_COUNT = 64 }; // more than glibc caches
static pthread_barrier_t barrier;
static size_t guard_size;

static bool is_readable(uintptr_t address) {
    char byte;
    return process_vm_readv(getpid(), &(struct iovec){&byte, 1}, 1,
                            &(struct iovec){(void *)address, 1}, 1, 0) == 1;
}

static void check_guard_and_wait(int index) {
    pthread_attr_t attributes;
    void *base;
    size_t size;
    CHECK(!pthread_getattr_np(pthread_self(), &attributes) &&
          !pthread_attr_getstack(&attributes, &base, &size) && !pthread_attr_destroy(&attributes));
    CHECK(is_readable((uintptr_t)base));
    for (size_t offset = PAGE_SIZE; offset <= guard_size; offset += PAGE_SIZE)
        CHECK(!is_readable((uintptr_t)base - offset), "guard size %zu", guard_size);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
}

static bool is_listed_as_writable(uintptr_t address) {
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[512], *rest;
    bool is_writable = false;
    CHECK(maps);
    while (fgets(line, sizeof line, maps))
        if (strtoul(line, &rest, 16) <= address && address < strtoul(rest + 1, &rest, 16))
            is_writable = !strncmp(rest, " rw", 3);
    fclose(maps);
    return is_writable;
}

// The stack's control block is in its last page.
static void check_listing(pthread_t thread) {
    uintptr_t end = (thread | (PAGE_SIZE - 1)) + 1;
    for (int page = -1; page < 4; page++) {
        uintptr_t address = end - TOTAL_SIZE + (long)page * PAGE_SIZE;
        CHECK(is_readable(address) || !is_listed_as_writable(address), "page %d of guard size %zu",
              page, guard_size);
    }
}

int main(void) {
    static const size_t guard_page_counts[] = {1, 3, 0, 1};
    bool libc_installs_markers = strverscmp(gnu_get_libc_version(), "2.42") >= 0;
    if (!is_readable((uintptr_t)&barrier))
        SKIP("process_vm_readv is not permitted");
    CHECK_EQ(pthread_barrier_init(&barrier, NULL, THREAD_COUNT + 1), 0);
    for (int round = 0; round < ARRAY_SIZE(guard_page_counts); round++) {
        pthread_attr_t attributes;
        guard_size = guard_page_counts[round] * PAGE_SIZE;
        CHECK(!pthread_attr_init(&attributes) &&
              !pthread_attr_setstacksize(&attributes, TOTAL_SIZE - guard_size) &&
              !pthread_attr_setguardsize(&attributes, guard_size));
        thread_group group =
            start_threads_with_attributes(THREAD_COUNT, check_guard_and_wait, &attributes);
        pthread_barrier_wait(&barrier);
        for (int i = 0; i < THREAD_COUNT && !libc_installs_markers; i += 9)
            check_listing(group.threads[i].id);
        pthread_barrier_wait(&barrier);
        join_threads(group);
    }
}
