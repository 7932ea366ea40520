#include "runtime/base/cpu_quota.h"

#include "runtime/base/kernel.h"
#include "runtime/base/text.h"

#include <fcntl.h>
#include <limits.h>

constexpr int MAX_PATH_SIZE = 600;
constexpr int MAX_CONTENT_SIZE = 48;

static bool read_file(const char *directory, const char *name, char content[MAX_CONTENT_SIZE]) {
    char bytes[MAX_PATH_SIZE];
    struct text path = TEXT_IN(bytes);
    text_add(&path, directory);
    text_add(&path, name);
    long fd = kernel(openat, AT_FDCWD, bytes, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    long length = kernel(read, fd, content, MAX_CONTENT_SIZE - 1);
    kernel(close, fd);
    content[MAX(length, 0)] = 0;
    return length > 0;
}

/* Version 2 has "QUOTA PERIOD" in one file. For no limit, QUOTA is "max", or -1 in version 1. */
static long read_directory_quota(const char *directory) {
    char content[MAX_CONTENT_SIZE] = {};
    uint64_t quota = 0, period = 0;
    bool is_version_2 = read_file(directory, "/cpu.max", content);
    if (!is_version_2 && !read_file(directory, "/cpu.cfs_quota_us", content))
        return -1;
    const char *rest = string_parse_number(content, &quota);
    if (!rest)
        return 0;
    if (!is_version_2 && !read_file(directory, "/cpu.cfs_period_us", content))
        return -1;
    if (!string_parse_number(is_version_2 ? rest + (*rest == ' ') : content, &period))
        return 0;
    return quota && period ? (long)MIN((quota - 1) / period + 1, INT_MAX) : 0;
}

void cpu_quota_add_source(struct cpu_quota_sources *sources, const char *directory) {
    size_t size = string_length(directory) + 1;
    if (size > sizeof sources->directories - sources->length || read_directory_quota(directory) < 0)
        return;
    __builtin_memcpy(sources->directories + sources->length, directory, size);
    sources->length += size;
}

long cpu_quota_read(const struct cpu_quota_sources *sources) {
    long lowest = 0;
    for (const char *directory = sources->directories;
         directory < sources->directories + sources->length;
         directory += string_length(directory) + 1) {
        long quota = read_directory_quota(directory);
        if (quota < 0)
            return -1;
        lowest = quota ? MIN(quota, lowest ?: quota) : lowest;
    }
    return lowest;
}
