// /proc/thread-self finds the caller even if /proc belongs to an outer pid namespace.
#include "harness.h"

static void read_own_name(int i) {
    char text[32] = "";
    CHECK_EQ(prctl(PR_SET_NAME, "inner"), 0);
    int fd = open("/proc/thread-self/comm", O_RDONLY);
    CHECK(read(fd, text, sizeof text - 1) > 0 && !strcmp(text, "inner\n"), "%s", text);
    CHECK(open("/proc/thread-self/stat", O_RDONLY) >= 0);
}

static void run_in_namespace(void) {
    join_threads(start_threads(2, read_own_name));
    read_own_name(0);
}

int main(void) {
    if (unshare(CLONE_NEWPID) && unshare(CLONE_NEWUSER | CLONE_NEWPID))
        SKIP("needs root, or user namespaces");
    CHECK_EQ(reap_child(start_child(run_in_namespace)), 0);
}
