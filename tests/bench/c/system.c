/* system.c: the checked system calls that harness.h declares. */
#include "harness.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int count_usable_cpus() {
    cpu_set_t cpus;
    CHECK(!sched_getaffinity(0, sizeof cpus, &cpus));
    return CPU_COUNT(&cpus);
}

void sleep_ns(long duration_ns) {
    if (duration_ns > 0)
        CHECK(!nanosleep(&(struct timespec){.tv_nsec = duration_ns}, nullptr));
}

void *map_memory(size_t size, int sharing, int fd) {
    int flags = sharing | (fd < 0 ? MAP_ANONYMOUS : 0);
    void *mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    CHECK(mapping != MAP_FAILED);
    return mapping;
}

int create_memory_file(size_t size) {
    int fd = memfd_create("bench", 0);
    CHECK(fd >= 0 && !fallocate(fd, 0, 0, size));
    return fd;
}

void write_block(int fd) {
    static const char block[PAGE_BYTES];
    if (pwrite(fd, block, sizeof block, 0) != sizeof block)
        err(1, "cannot write a scratch file");
}

int create_scratch_file(char *template) {
    int fd = mkstemp(template);
    if (fd < 0)
        err(1, "cannot create %s", template);
    write_block(fd);
    return fd;
}

sigset_t make_signal_set(int signal_number) {
    sigset_t signals;
    CHECK(!sigemptyset(&signals) && !sigaddset(&signals, signal_number));
    return signals;
}

void mask_signal(int how, int signal_number) {
    sigset_t signals = make_signal_set(signal_number);
    CHECK(!pthread_sigmask(how, &signals, nullptr));
}

void fork_and_wait() {
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    CHECK(child > 0 && waitpid(child, nullptr, 0) == child);
}
