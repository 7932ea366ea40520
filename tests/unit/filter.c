#include "preload/seccomp_filter.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP(code, k) ((struct sock_filter)BPF_STMT(code, k))
#define LOAD(field) STEP(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define JUMP(test, k, yes, no) ((struct sock_filter)BPF_JUMP(BPF_JMP | (test) | BPF_K, k, yes, no))
#define RETURN(action) STEP(BPF_RET | BPF_K, action)
#define ALLOW RETURN(SECCOMP_RET_ALLOW)
#define DENY RETURN(SECCOMP_RET_ERRNO | EPERM)

#define allows(...)                                                              \
    ({                                                                           \
        struct sock_filter steps[] = {__VA_ARGS__};                              \
        filter_allows_message(&(struct sock_fprog){ARRAY_LENGTH(steps), steps}); \
    })

Test(filter, only_allowing_and_logging_let_the_message_out) {
    cr_assert(allows(ALLOW) && allows(RETURN(SECCOMP_RET_LOG)));
    cr_assert_not(allows(DENY) || allows(RETURN(SECCOMP_RET_TRAP)) ||
                  allows(RETURN(SECCOMP_RET_KILL_PROCESS)));
}

Test(filter, what_is_not_known_beforehand_counts_as_a_refusal) {
    cr_assert_not(allows(LOAD(args[2]), ALLOW));
    cr_assert_not(allows(LOAD(instruction_pointer), ALLOW));
    cr_assert_not(allows(STEP(BPF_MISC | BPF_TAX, 0), ALLOW));
}

/* `left` steps follow this one. */
static struct sock_filter make_random_step(unsigned left) {
    static const uint32_t constants[] = {0, SYS_write, 2, 3, AUDIT_ARCH_X86_64, -1U};
    static const int tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    uint32_t k = constants[random_below(ARRAY_LENGTH(constants))];
    unsigned yes = random_below(left), no = random_below(left);
    struct sock_filter others[] = {LOAD(nr), LOAD(arch), LOAD(args[0]),
                                   STEP(BPF_ALU | BPF_AND | BPF_K, k), STEP(BPF_JMP | BPF_JA, yes)};
    size_t kind = random_below(ARRAY_LENGTH(others) + ARRAY_LENGTH(tests));
    return kind < ARRAY_LENGTH(tests) ? JUMP(tests[kind], k, yes, no)
                                      : others[kind - ARRAY_LENGTH(tests)];
}

static bool kernel_allows(const struct sock_fprog *filter) {
    enum { ALLOWED, DENIED, NOT_INSTALLED };
    int status;
    pid_t child = fork();
    if (!child) {
        bool installed = !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
                         !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter);
        syscall(SYS_exit_group, !installed                       ? NOT_INSTALLED
                                : syscall(SYS_write, 2L, "", 0L) ? DENIED
                                                                 : ALLOWED);
    }
    cr_assert(waitpid(child, &status, 0) == child && WIFEXITED(status) &&
              WEXITSTATUS(status) != NOT_INSTALLED);
    return WEXITSTATUS(status) == ALLOWED;
}

Test(filter, agrees_with_the_kernel) {
    constexpr int FILTERS = 200;
    constexpr int PREAMBLE = 3;
    constexpr int STEPS = 10;
    int allowed = 0;
    for (int i = 0; i < FILTERS; i++) {
        struct sock_filter steps[STEPS] = {LOAD(nr), JUMP(BPF_JEQ, SYS_exit_group, 0, 1), ALLOW,
                                           [STEPS - 2] = DENY, ALLOW};
        for (int at = PREAMBLE; at < STEPS - 2; at++)
            steps[at] = make_random_step(STEPS - 1 - at);
        struct sock_fprog filter = {STEPS, steps};
        bool verdict = kernel_allows(&filter);
        cr_assert_eq(filter_allows_message(&filter), verdict, "filter %d", i);
        allowed += verdict;
    }
    cr_assert(allowed > FILTERS / 10 && allowed < FILTERS * 9 / 10);
}
