/*
 * Any membership and any limits are read safely. The input holds the files, with a zero byte
 * between them. They are written to the working folder.
 */
#include "preload/cgroup.h"
#include "tests/fuzz/target.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const files[] = {"membership",
                                    "cpu.max",
                                    "memory.max",
                                    "cpu/cpu.cfs_quota_us",
                                    "cpu/cpu.cfs_period_us",
                                    "memory/memory.limit_in_bytes"};

/* Truncating to nothing first would make some file systems write to the disk. */
static void put(const char *path, const char *bytes, size_t length) {
    int file = open(path, O_WRONLY | O_CREAT, 0600);
    bool written = write(file, bytes, length) == (ssize_t)length && write(file, "\n", 1) == 1;
    if (!written || ftruncate(file, (off_t)length + 1) || close(file))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (memmem(data, size, "..", 2))
        return 0; /* it would lead out of the folder */
    mkdir("cpu", 0700);
    mkdir("memory", 0700);
    for (size_t i = 0, at = 0; i < ARRAY_LENGTH(files); i++) {
        size_t length = strnlen((const char *)data + at, size - at);
        put(files[i], (const char *)data + at, length);
        at = MIN(at + length + 1, size);
    }
    struct cgroup_limits limits = cgroup_read_limits("membership", ".");
    assert(limits.memory && (limits.memory <= INT64_MAX || limits.memory == UINT64_MAX));
    return 0;
}
