// with_filter POLICY COMMAND...: runs COMMAND under a seccomp filter. The policies are:
//   kill:FILE     allow the calls that the file names, and kill the process on any other
//   enosys:FILE   the same, but any other fails with ENOSYS
//   no-trap       allow everything but enabling Syscall User Dispatch
//   old-kernel    the same, failing as it does before Linux 5.11
//
// flags: -lseccomp
#include "harness.h"
#include <seccomp.h>

static scmp_filter_ctx create_allow_list_filter(const char *path, uint32_t default_action) {
    FILE *list = fopen(path, "re");
    CHECK(list, "cannot read %s", path);
    scmp_filter_ctx filter = seccomp_init(default_action);
    for (char name[64]; fscanf(list, "%63s", name) == 1;) {
        int number = seccomp_syscall_resolve_name(name); // negative if x86-64 has no such call
        if (number >= 0)
            CHECK_EQ(seccomp_rule_add(filter, SCMP_ACT_ALLOW, number, 0), 0);
    }
    fclose(list);
    return filter;
}

static scmp_filter_ctx create_no_dispatch_filter(int error) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    struct scmp_arg_cmp option = SCMP_A0(SCMP_CMP_EQ, PR_SET_SYSCALL_USER_DISPATCH);
    CHECK_EQ(seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), SYS_prctl, 1, option), 0);
    return filter;
}

static scmp_filter_ctx create_filter(char *argument) {
    const char *policy = strsep(&argument, ":");
    if (!strcmp(policy, "kill"))
        return create_allow_list_filter(argument, SCMP_ACT_KILL_PROCESS);
    if (!strcmp(policy, "enosys"))
        return create_allow_list_filter(argument, SCMP_ACT_ERRNO(ENOSYS));
    if (!strcmp(policy, "old-kernel"))
        return create_no_dispatch_filter(EINVAL);
    CHECK(!strcmp(policy, "no-trap"), "unknown policy %s", policy);
    return create_no_dispatch_filter(EPERM);
}

int main(int argc, char **argv) {
    CHECK(argc > 2);
    CHECK_EQ(seccomp_load(create_filter(argv[1])), 0);
    CHECK_EQ(execvp(argv[2], argv + 2), 0);
}
