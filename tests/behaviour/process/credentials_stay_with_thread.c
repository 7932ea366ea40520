// Capabilities, the file-system user, and ids set by raw system calls are a thread's own, and the
// kernel enforces them.
#include "support/isolation.h"
#include <linux/capability.h>
#include <sys/fsuid.h>

enum { NOBODY = 65534 };

static void drop_capabilities(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct no_capabilities[2] = {{0}};
    CHECK_EQ(syscall(SYS_capset, &header, no_capabilities), 0);
}

static void change_file_user(void) { setfsuid(NOBODY); }
static void change_raw_ids(void) { CHECK_EQ(syscall(SYS_setresuid, NOBODY, NOBODY, NOBODY), 0); }

static int is_access_denied(void) { return faccessat(AT_FDCWD, "locked", R_OK, AT_EACCESS) != 0; }

int main(void) {
    CHECK(creat("locked", 0) >= 0);
    if (is_access_denied())
        SKIP("needs root");
    check_isolation_and_parking(drop_capabilities, is_access_denied);
    check_isolation_and_parking(change_file_user, is_access_denied);
    check_isolation_and_parking(change_raw_ids, is_access_denied);
}
