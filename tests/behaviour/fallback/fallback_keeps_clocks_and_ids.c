// After a seccomp filter for all threads, each thread's CPU time continues from its earlier value,
// and the thread ids and clock ids that the program obtained earlier remain valid. Main's
// also continues across a call that it makes alone, and across the start of the next thread.
//
// prints: using kernel threads
#include "support/filters.h"
#include <linux/capability.h>

enum { WORK_MS = 100 };
static int tids[2];
static sem_t resume_permit;

static long read_own_usage_ms(void) {
    struct rusage usage;
    CHECK_EQ(getrusage(RUSAGE_THREAD, &usage), 0);
    timeradd(&usage.ru_utime, &usage.ru_stime, &usage.ru_utime);
    return usage.ru_utime.tv_sec * 1000 + usage.ru_utime.tv_usec / 1000;
}

static void work_or_idle(int is_busy) {
    tids[is_busy] = gettid();
    while (is_busy && read_clock_ms(CLOCK_THREAD_CPUTIME_ID) < WORK_MS) {
    }
    long before = read_clock_ms(CLOCK_THREAD_CPUTIME_ID);
    announce_blocking();
    sem_wait(&resume_permit);
    long after = read_clock_ms(CLOCK_THREAD_CPUTIME_ID);
    CHECK(after >= before && after < before + WORK_MS / 2, "%ld, then %ld", before, after);
    int *exit_word;
    if (!prctl(PR_GET_TID_ADDRESS, &exit_word))
        CHECK_EQ(syscall(SYS_set_tid_address, exit_word), tids[is_busy]);
    CHECK_EQ(read_own_usage_ms() > WORK_MS / 2, is_busy);
}

static void check_tid_is_valid(int id) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, id};
    struct __user_cap_data_struct capabilities[2];
    int pair[2];
    open_unix_pair(pair);
    CHECK_EQ(kill(id, 0), 0);
    CHECK_EQ(syscall(SYS_capget, &header, capabilities), 0);
    CHECK_EQ(syscall(SYS_ioctl, pair[0], FIOSETOWN, &id), 0);
    CHECK_EQ(syscall(SYS_fcntl, pair[0], F_SETOWN, id), 0);
    CHECK_EQ(syscall(SYS_fcntl, pair[0], F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, id}), 0);
}

static void check_has_not_worked(void) {
    CHECK(read_clock_ms(CLOCK_THREAD_CPUTIME_ID) < WORK_MS / 2 &&
          read_own_usage_ms() < WORK_MS / 2);
}

static void check_has_worked(void) {
    CHECK(read_clock_ms(CLOCK_THREAD_CPUTIME_ID) >= WORK_MS && read_own_usage_ms() >= WORK_MS - 1);
    CHECK_EQ(reap_child(start_child(check_has_not_worked)), 0);
}

static void test_main_alone(void) {
    thread_group idle = start_idle_threads(1);
    while (read_clock_ms(CLOCK_THREAD_CPUTIME_ID) <= WORK_MS) {
    }
    for (int round = 0; round < 2; round++) {
        stop_idle_threads(idle);
        (void)unshare(CLONE_FILES); // vtshim becomes inactive first, whatever the result
        check_has_worked();
        idle = start_idle_threads(1);
        check_has_worked();
    }
}

int main(void) {
    clockid_t early_clock, late_clock;
    CHECK_EQ(reap_child(start_child(test_main_alone)), 0);
    CHECK_EQ(sem_init(&resume_permit, 0, 0), 0);
    thread_group group = start_threads(2, work_or_idle);
    wait_until_blocked(2);
    CHECK_EQ(pthread_getcpuclockid(group.threads[1].id, &early_clock), 0);
    forbid_syscall_in_all_threads(SYS_reboot);
    CHECK(!pthread_getcpuclockid(group.threads[1].id, &late_clock) &&
          !clock_getres(early_clock, NULL));
    CHECK(read_clock_ms(early_clock) >= WORK_MS && read_clock_ms(late_clock) >= WORK_MS);
    CHECK(!pthread_getcpuclockid(group.threads[0].id, &late_clock) &&
          read_clock_ms(late_clock) < WORK_MS / 2);
    check_tid_is_valid(tids[0]);
    CHECK_ERRNO(syscall(SYS_open, NULL, O_RDONLY), EFAULT);
    CHECK_ERRNO(syscall(SYS_open, 1, O_RDONLY), EFAULT);
    CHECK_ERRNO(syscall(SYS_link, "missing", 1), ENOENT);
    CHECK(!sem_post(&resume_permit) && !sem_post(&resume_permit));
    join_threads(group);
}
