// exhaust RESOURCE early|late: exhausts a resource, before the first thread or after it, and runs
// the workload with none of it left, then with a little more each time.
#include "workload.h"

enum { PAGE_BYTES = 4096, NOBODY_UID = 65534, DESCRIPTOR_LIMIT = 128 };

static void limit_address_space(int step) {
    // Fine steps for vtshim's own memory, then whole stacks.
    long headroom = step < 12 ? step * (192L << 10) : (step - 11) * (4L << 20);
    rlim_t limit = read_status_field("/proc/self/status", "VmSize:") * 1024 + headroom;
    set_soft_limit(RLIMIT_AS, limit);
}

static void limit_mappings(int step) {
    long max_map_count = read_status_field("/proc/sys/vm/max_map_count", "");
    if (max_map_count > 1 << 21)
        SKIP("vm.max_map_count is too high to reach");
    char *area =
        mmap(NULL, (max_map_count + 2) * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED);
    char *page = area + PAGE_BYTES;
    while (!mprotect(page, PAGE_BYTES, PROT_READ))
        page += 2L * PAGE_BYTES;
    CHECK_EQ(errno, ENOMEM);
    for (int freed = 0; freed < 5 * step; freed++)
        CHECK_EQ(munmap(page -= 2L * PAGE_BYTES, PAGE_BYTES), 0);
}

static void limit_descriptors(int count) {
    CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTOR_LIMIT, DESCRIPTOR_LIMIT}), 0);
    int last_fd = 0;
    for (int fd; (fd = dup(0)) >= 0;)
        last_fd = fd;
    CHECK_EQ(errno, EMFILE);
    while (count--)
        CHECK_EQ(close(last_fd--), 0);
}

// In a user namespace of its own, the process's tasks are counted separately from all others.
static void enter_user_namespace(void) {
    if ((!geteuid() && setuid(NOBODY_UID)) || unshare(CLONE_NEWUSER))
        SKIP("needs an ordinary user, and user namespaces");
}

static void limit_tasks(int count) { limit_tasks_from_outside(count_kernel_threads() + count); }

static const struct resource {
    const char *name;
    void (*apply_limit)(int step);
    int step_count;
} resources[] = {
    {"address-space", limit_address_space, 20},
    {"mappings", limit_mappings, 3},
    {"descriptors", limit_descriptors, 6},
    {"tasks", limit_tasks, 6},
};

static void do_nothing(int i) {}

// Exits with 2 if the workload got no resource error.
static void run_with_limit(const struct resource *resource, int step, bool is_late) {
    if (resource->apply_limit == limit_tasks)
        enter_user_namespace();
    prepare_workload();
    if (is_late)
        run_in_thread(do_nothing);
    resource->apply_limit(step);
    run_workload();
    _exit(resource_error_count ? 0 : 2);
}

int main(int argc, char **argv) {
    CHECK_EQ(argc, 3);
    const struct resource *resource = resources;
    while (strcmp(resource->name, argv[1]) != 0)
        CHECK(++resource < resources + ARRAY_SIZE(resources), "no such resource");
    for (int step = 0; step < resource->step_count; step++) {
        pid_t pid = fork_checked();
        if (!pid)
            run_with_limit(resource, step, !strcmp(argv[2], "late"));
        int status = reap_child(pid);
        if (status == 77)
            return status;
        CHECK(status == 0 || (status == 2 && step), "status %d at step %d", status, step);
    }
}
