// A Landlock ruleset confines the thread that enforced it, and no other.
#include "support/isolation.h"
#include <linux/landlock.h>

static int ruleset;

static void enforce_ruleset(void) {
    CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    CHECK_EQ(syscall(SYS_landlock_restrict_self, ruleset, 0), 0);
}

static int is_write_denied(void) { return close(open("file", O_WRONLY)) != 0; }

int main(void) {
    uint64_t forbidden = LANDLOCK_ACCESS_FS_WRITE_FILE;
    ruleset = syscall(SYS_landlock_create_ruleset, &forbidden, sizeof forbidden, 0);
    if (ruleset < 0)
        SKIP("no Landlock");
    CHECK(creat("file", 0600) >= 0);
    check_isolation_and_parking(enforce_ruleset, is_write_denied);
}
