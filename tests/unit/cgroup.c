#include "preload/cgroup.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char directory[] = "/tmp/vtshim-cgroup-XXXXXX";

static void enter_directory(void) { cr_assert(mkdtemp(directory) && !chdir(directory)); }

static int remove_entry(const char *path, const struct stat *status, int type,
                        struct FTW *position) {
    return remove(path);
}

static void remove_directory(void) { nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

TestSuite(cgroup, .init = enter_directory, .fini = remove_directory);

static void write_file(const char *path, const char *content) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        mkdir(strndupa(path, slash - path), 0700);
    FILE *file = fopen(path, "w");
    cr_assert(file && fprintf(file, "%s\n", content) > 0 && !fclose(file));
}

static void expect_limits(const char *membership, unsigned cpus, uint64_t memory) {
    write_file("membership", membership);
    struct cgroup_limits limits = cgroup_read_limits("membership", ".");
    cr_assert(limits.cpus == cpus && limits.memory == memory, "%u CPUs, %lu bytes", limits.cpus,
              limits.memory);
}

Test(cgroup, version_2_rounds_the_quota_up) {
    write_file("app/cpu.max", "150000 100000");
    write_file("app/memory.max", "1048576");
    expect_limits("0::/app", 2, 1048576);
    write_file("app/cpu.max", "1000 100000");
    expect_limits("0::/app", 1, 1048576);
    write_file("app/cpu.max", "9223372036854775807 9223372036854775806");
    expect_limits("0::/app", 2, 1048576);
}

Test(cgroup, version_2_says_max_for_no_limit) {
    write_file("app/cpu.max", "max 100000");
    write_file("app/memory.max", "max");
    expect_limits("0::/app", 0, UINT64_MAX);
}

Test(cgroup, the_tightest_ancestor_counts_and_no_sibling) {
    write_file("a/cpu.max", "200000 100000");
    write_file("a/memory.max", "9000");
    write_file("a/b:c/cpu.max", "800000 100000");
    write_file("a/b:c/memory.max", "5000");
    write_file("a/sibling/cpu.max", "100000 100000");
    expect_limits("0::/a/b:c", 2, 5000);
}

Test(cgroup, a_container_sees_its_limits_at_the_root) {
    write_file("cpu.max", "300000 100000");
    expect_limits("0::/", 3, UINT64_MAX);
    expect_limits("0::/docker/not-mounted-here", 3, UINT64_MAX);
}

Test(cgroup, version_1_has_a_tree_for_each_controller) {
    write_file("cpu/a/cpu.cfs_quota_us", "250000");
    write_file("cpu/a/cpu.cfs_period_us", "100000");
    write_file("memory/b/memory.limit_in_bytes", "4096");
    expect_limits("5:cpuset:/a\n4:memory:/a", 0, UINT64_MAX);
    expect_limits("5:cpuacct,cpu:/a\n4:memory:/b\n1:name=systemd:/\n0::/", 3, 4096);
    write_file("cpu/a/cpu.cfs_quota_us", "-1");
    expect_limits("5:cpu,cpuacct:/a", 0, UINT64_MAX);
}

Test(cgroup, the_quota_can_be_read_again) {
    write_file("a/cpu.max", "max 100000");
    write_file("membership", "0::/a");
    struct cgroup_limits limits = cgroup_read_limits("membership", ".");
    cr_assert_eq(cpu_quota_read(&limits.cpu_quota_sources), 0);
    write_file("a/cpu.max", "300000 100000");
    cr_assert_eq(cpu_quota_read(&limits.cpu_quota_sources), 3);
    cr_assert_eq(remove("a/cpu.max"), 0);
    cr_assert_eq(cpu_quota_read(&limits.cpu_quota_sources), -1);
}

Test(cgroup, what_cannot_be_read_sets_no_limit) {
    char long_name[2000];
    snprintf(long_name, sizeof long_name, "0::/%01900d", 0);
    write_file("cpu.max", "100000 0");
    expect_limits("0::/\n\nnonsense\n1:", 0, UINT64_MAX);
    expect_limits(long_name, 0, UINT64_MAX);
    cr_assert_eq(cgroup_read_limits("missing", ".").memory, UINT64_MAX);
}
