#include "preload/cgroup.h"

#include "preload/text_file.h"
#include "runtime/base/common.h"

#include <stdio.h>
#include <string.h>

constexpr int MAX_PATH_SIZE = 512;

struct cgroup_scan {
    const char *root;
    struct cgroup_limits limits;
};

static const char *join_path(char path[MAX_PATH_SIZE], const char *directory, const char *name) {
    return snprintf(path, MAX_PATH_SIZE, "%s/%s", directory, name) < MAX_PATH_SIZE ? path : "";
}

static void read_group(struct cgroup_limits *limits, const char *directory,
                       const char *controller) {
    char path[MAX_PATH_SIZE];
    long memory = -1;
    bool is_version_2 = !*controller;
    if (is_version_2 || !strcmp(controller, "cpu"))
        cpu_quota_add_source(&limits->cpu_quota_sources, directory);
    if (is_version_2 || !strcmp(controller, "memory"))
        memory = file_read_number(
            join_path(path, directory, is_version_2 ? "memory.max" : "memory.limit_in_bytes"), "");
    if (memory > 0)
        limits->memory = MIN(limits->memory, (uint64_t)memory);
}

/* Every ancestor's limit holds too. In a container only the nearest to the root may exist. */
static void read_ancestry(struct cgroup_scan *cgroup_scan, const char *controller,
                          const char *group) {
    char directory[MAX_PATH_SIZE];
    int top = snprintf(directory, sizeof directory, "%s/%s", cgroup_scan->root, controller);
    snprintf(directory + top, sizeof directory - top, "%s", strcmp(group, "/") != 0 ? group : "");
    for (char *end = directory + strlen(directory); end; end = strrchr(directory + top, '/')) {
        *end = 0;
        read_group(&cgroup_scan->limits, directory, controller);
    }
}

/* A line is "number:controllers:group". Version 2 names no controllers. */
static void read_membership(char *line, void *cgroup_scan) {
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    for (char *controller; line && (controller = strsep(&controllers, ","));)
        if (!*controller || !strcmp(controller, "cpu") || !strcmp(controller, "memory"))
            read_ancestry(cgroup_scan, controller, line);
}

struct cgroup_limits cgroup_read_limits(const char *membership, const char *root) {
    struct cgroup_scan cgroup_scan = {root, {.memory = UINT64_MAX}};
    file_for_each_line(membership, read_membership, &cgroup_scan);
    cgroup_scan.limits.cpus = MAX(cpu_quota_read(&cgroup_scan.limits.cpu_quota_sources), 0);
    return cgroup_scan.limits;
}
