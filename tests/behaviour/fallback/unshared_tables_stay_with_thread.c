// After unshare, a thread's working directory and descriptor table are its own, and it can block on
// descriptors that only it has. The poller cannot serve two tables, so that one needs kernel
// threads.
//
// prints: using kernel threads: .*descriptor table
#include "support/isolation.h"
#include <sys/timerfd.h>

enum { OWN_FD = 500 };

static void unshare_directory(void) { CHECK(!unshare(CLONE_FS) && !chdir("inner")); }
static int has_own_directory(void) { return access("inner", F_OK) != 0; }

static void unshare_table(void) {
    CHECK_EQ(unshare(CLONE_FILES), 0);
    CHECK_EQ(dup2(timerfd_create(CLOCK_MONOTONIC, 0), OWN_FD), OWN_FD);
    CHECK_EQ(timerfd_settime(OWN_FD, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, NULL), 0);
}

static int has_own_table(void) { return read(OWN_FD, &(uint64_t){0}, 8) == 8; }

int main(void) {
    if (unshare(CLONE_FS))
        SKIP("unshare is not permitted");
    CHECK_EQ(mkdir("inner", 0700), 0);
    check_isolation_and_parking(unshare_directory, has_own_directory);
    check_isolation(unshare_table, has_own_table);
}
