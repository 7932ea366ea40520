// A namespace that a thread makes or joins is its own. With a new PID namespace it can start no
// thread.
#include "support/isolation.h"

static const char inner_name[] = "inner-namespace";
static int namespace_fd;

static void create_namespace(void) {
    CHECK(!unshare(CLONE_NEWUTS) && !sethostname(inner_name, strlen(inner_name)));
}
static void join_namespace(void) { CHECK_EQ(setns(namespace_fd, CLONE_NEWUTS), 0); }

static int is_in_namespace(void) {
    char name[256];
    CHECK_EQ(gethostname(name, sizeof name), 0);
    return !strcmp(name, inner_name);
}

static void create_and_open_namespace(int i) {
    create_namespace();
    CHECK((namespace_fd = open("/proc/thread-self/ns/uts", O_RDONLY)) >= 0);
}

static void *return_argument(void *argument) { return argument; }

static void check_pid_namespace(int) {
    if (!unshare(CLONE_NEWPID))
        CHECK_EQ(pthread_create(&(pthread_t){}, nullptr, return_argument, nullptr), EINVAL);
}

int main(void) {
    if (unshare(CLONE_NEWUTS))
        SKIP("needs root");
    check_isolation_and_parking(create_namespace, is_in_namespace);
    run_in_thread(check_pid_namespace);
    run_in_thread(create_and_open_namespace);
    check_isolation_and_parking(join_namespace, is_in_namespace);
}
