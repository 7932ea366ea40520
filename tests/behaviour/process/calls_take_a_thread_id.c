// Calls that take a thread id accept another thread's while it lives, and reject it afterwards.
#include "harness.h"
#include <linux/capability.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>

static pid_t target_tid;
static int release_pipe[2], signalled_tid;

static void record_tid(int sig) { STORE(signalled_tid, gettid()); }

static void publish_id_and_block(int i) {
    target_tid = gettid();
    announce_blocking();
    read_byte(release_pipe[0]);
}

static void check_queries(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, target_tid};
    struct __user_cap_data_struct capabilities[2];
    struct sched_param param;
    cpu_set_t own_cpus, target_cpus;
    void *robust_list;
    size_t size;
    CHECK(!sched_getaffinity(0, sizeof own_cpus, &own_cpus) &&
          !sched_getaffinity(target_tid, sizeof target_cpus, &target_cpus));
    CHECK(CPU_EQUAL(&own_cpus, &target_cpus));
    CHECK_EQ(sched_getscheduler(target_tid), sched_getscheduler(0));
    CHECK_EQ(sched_getparam(target_tid, &param), 0);
    CHECK_EQ(sched_rr_get_interval(target_tid, &(struct timespec){0}), 0);
    CHECK_EQ(syscall(SYS_getpriority, PRIO_PROCESS, target_tid),
             syscall(SYS_getpriority, PRIO_PROCESS, 0));
    CHECK_EQ(syscall(SYS_capget, &header, capabilities), 0);
    header.version = 0;
    CHECK(!syscall(SYS_capget, &header, NULL) && header.version == _LINUX_CAPABILITY_VERSION_3);
    header = (struct __user_cap_header_struct){};
    CHECK_ERRNO(syscall(SYS_capset, &header, capabilities), EINVAL);
    CHECK_EQ(header.version, _LINUX_CAPABILITY_VERSION_3);
    CHECK_ERRNO(setpgid(target_tid, 0), EINVAL);
    CHECK(!syscall(SYS_get_robust_list, target_tid, &robust_list, &size) && robust_list);
    CHECK_EQ(getpgid(target_tid), getpgrp());
    CHECK_EQ(getsid(target_tid), getsid(0));
    CHECK_EQ(kill(target_tid, 0), 0);
}

static void check_socket_owner(void) {
    int pair[2];
    open_unix_pair(pair);
    STORE(signalled_tid, 0);
    set_signal_handler(SIGIO, record_tid, SA_RESTART);
    CHECK(!ioctl(pair[0], FIOSETOWN, &target_tid) && !fcntl(pair[0], F_SETFL, O_ASYNC));
    write_byte(pair[1], 'x');
    WAIT_UNTIL(LOAD(signalled_tid));
}

static void check_renaming(pthread_t thread) {
    char name[16];
    CHECK_EQ(pthread_setname_np(thread, "renamed"), 0);
    CHECK(!pthread_getname_np(thread, name, sizeof name) && !strcmp(name, "renamed"));
    CHECK(!pthread_getname_np(pthread_self(), name, sizeof name) && strcmp(name, "renamed") != 0);
}

int main(void) {
    CHECK_EQ(pipe(release_pipe), 0);
    set_signal_handler(SIGUSR1, record_tid, SA_RESTART);
    thread_group group = start_threads(1, publish_id_and_block);
    wait_until_blocked(1);
    check_queries();
    check_socket_owner();
    check_renaming(group.threads[0].id);
    CHECK_EQ(syscall(SYS_tkill, target_tid, SIGUSR1), 0);
    WAIT_UNTIL(LOAD(signalled_tid) == target_tid);
    CHECK_ERRNO(tgkill(getpid(), target_tid, 1000), EINVAL);
    CHECK_ERRNO(ptrace(PTRACE_ATTACH, target_tid, nullptr, nullptr), EPERM);
    write_byte(release_pipe[1], 'x');
    join_threads(group);
    WAIT_UNTIL(tgkill(getpid(), target_tid, 0) == -1 && errno == ESRCH);
    CHECK_ERRNO(sched_getscheduler(target_tid), ESRCH);
}
