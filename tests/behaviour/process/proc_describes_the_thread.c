// A thread's comm, stat and status in /proc give its own id, name, state, signals, start time,
// processor, switches and CPU time, however they are read. Reading them leaves threads parked.
#include "harness.h"
#include <sys/uio.h>

enum { WORK_MS = 200, STATE = 3, USER_TIME = 14, SYSTEM_TIME = 15, PENDING = 31, BLOCKED = 32 };
enum { START_TIME = 22, IS_WAITING = 35, PROCESSOR = 39, SLEEPER = 5, SLEEP_COUNT = 100 };
#define SPECIAL_NAME "a) \\b\n(c"

static int tids[MANY_THREADS], processor_match_count;
static sem_t resume_permit;

static int open_file(const char *directory, int id, const char *name, int flags) {
    char path[100];
    snprintf(path, sizeof path, "%s/%d/%s", directory, id, name);
    int fd = open(path, flags);
    CHECK(fd >= 0, "%s", path);
    return fd;
}

// A few bytes at a time, so that a text that changed between reads would be torn.
static const char *read_text(int fd) {
    static __thread char text[4096];
    size_t length = 0;
    for (ssize_t count; (count = read(fd, text + length, 61)) > 0;)
        length += count;
    text[length] = 0;
    close(fd);
    return text;
}

static const char *read_task_file(int id, const char *name) {
    return read_text(open_file("/proc/self/task", id, name, O_RDONLY));
}

static const char *find_stat_field(const char *text, int field) {
    for (text = strrchr(text, ')') + 1; field > STATE; field--)
        text = strchr(text + 1, ' ');
    return text + 1;
}

static long parse_cpu_ms(const char *text) {
    long ticks = parse_number(find_stat_field(text, USER_TIME)) +
                 parse_number(find_stat_field(text, SYSTEM_TIME));
    return ticks * 1000 / sysconf(_SC_CLK_TCK);
}

static void expect_line(const char *text, const char *format, long value) {
    char line[100];
    snprintf(line, sizeof line, format, value);
    CHECK(strstr(text, line), "%s in %.200s", line, text);
}

static long get_signal_bit(int signal) { return 1L << (signal - 1); }

static void check_self(int blocked) {
    const char *text = read_text(open("/proc/thread-self/status", O_RDONLY));
    expect_line(text, "\nPid:\t%ld\n", gettid());
    expect_line(text, "\nTgid:\t%ld\n", getpid());
    expect_line(text, "\nState:\tR (running)\n", 0);
    expect_line(text, "\nSigBlk:\t%016lx\n", get_signal_bit(blocked));
    int fd = open("/proc/thread-self/stat", O_RDONLY), cpu = sched_getcpu();
    text = read_text(fd);
    CHECK_EQ(parse_number(text), gettid());
    CHECK_EQ(parse_number(find_stat_field(text, IS_WAITING)), 0);
    ADD(processor_match_count, parse_number(find_stat_field(text, PROCESSOR)) == cpu);
}

static void set_up_and_block(int i) {
    sigset_t blocked = make_signal_set(i % 2 ? SIGUSR1 : SIGUSR2);
    CHECK(!pthread_sigmask(SIG_SETMASK, &blocked, NULL) && !prctl(PR_SET_NAME, SPECIAL_NAME));
    tids[i] = gettid();
    check_self(i % 2 ? SIGUSR1 : SIGUSR2);
    while (!i && read_clock_ms(CLOCK_THREAD_CPUTIME_ID) < WORK_MS) {
    }
    for (int round = 0; i == SLEEPER && round < SLEEP_COUNT; round++)
        usleep(500);
    announce_blocking();
    sem_wait(&resume_permit);
}

static void check_other_thread(int i) {
    long signal = get_signal_bit(i % 2 ? SIGUSR1 : SIGUSR2);
    CHECK_EQ(tgkill(getpid(), tids[i], i % 2 ? SIGUSR1 : SIGUSR2), 0);
    const char *text = read_task_file(tids[i], "status");
    expect_line(text, "Name:\ta) \\\\b\\n(c\n", 0);
    expect_line(text, "\nState:\tS (sleeping)\n", 0);
    expect_line(text, "\nSigPnd:\t%016lx\n", signal);
    expect_line(text, "\nSigBlk:\t%016lx\n", signal);
    text = read_task_file(tids[i], "stat");
    expect_line(text, "%ld (" SPECIAL_NAME ") S ", tids[i]);
    CHECK(parse_number(find_stat_field(text, PENDING)) == signal &&
          parse_number(find_stat_field(text, BLOCKED)) == signal);
    CHECK_EQ(parse_number(find_stat_field(text, IS_WAITING)), 1);
    CHECK(i == SLEEPER || (parse_cpu_ms(text) > WORK_MS / 2) == !i, "%s", text);
    CHECK(parse_cpu_ms(read_text(open_file("/proc", tids[i], "stat", O_RDONLY))) > WORK_MS / 2);
}

static long read_voluntary_switches(int id) {
    const char *key = "\nvoluntary_ctxt_switches:";
    return parse_number(strstr(read_task_file(id, "status"), key) + strlen(key));
}

static long read_start_ms(int id) {
    return parse_number(find_stat_field(read_task_file(id, "stat"), START_TIME)) * 10;
}

static long earliest_start_ms;

static void check_own_start_time(int) {
    long start_ms = read_start_ms(gettid());
    CHECK(start_ms >= earliest_start_ms / 10 * 10 && start_ms <= read_clock_ms(CLOCK_BOOTTIME),
          "%ld, after %ld", start_ms, earliest_start_ms);
}

static void check_history(void) {
    CHECK(read_voluntary_switches(tids[SLEEPER]) > SLEEP_COUNT / 2);
    CHECK(read_voluntary_switches(tids[SLEEPER]) > read_voluntary_switches(tids[2]));
    // A thread may change its CPU just before the read.
    CHECK(processor_match_count > MANY_THREADS * 3 / 4, "%d", processor_match_count);
    earliest_start_ms = read_clock_ms(CLOCK_MONOTONIC_COARSE);
    run_in_thread(check_own_start_time);
}

static void check_main(void) {
    set_signal_handler(SIGFPE, SIG_IGN, 0);
    set_signal_handler(SIGHUP, handle_signal_noop, 0);
    const char *text = read_text(open("/proc/self/status", O_RDONLY));
    long ignored = strtol(strstr(text, "SigIgn:") + strlen("SigIgn:"), NULL, 16);
    long caught = strtol(strstr(text, "SigCgt:") + strlen("SigCgt:"), NULL, 16);
    CHECK(ignored & get_signal_bit(SIGFPE) && !(ignored & get_signal_bit(SIGHUP)), "%lx", ignored);
    CHECK_EQ(caught & (get_signal_bit(32) - 1), get_signal_bit(SIGHUP)); // glibc has two more
    expect_line(text, "\nSigBlk:\t%016lx\n", get_signal_bit(SIGINT));
    CHECK_EQ(*find_stat_field(read_text(open("/proc/self/stat", O_RDONLY)), STATE), 'R');
    check_self(SIGINT);
}

static void check_offsets(pthread_t thread, int id) {
    char head[3] = "", tail[8] = "";
    int fd = open_file("/proc/self/task", id, "comm", O_RDONLY), copy = dup(fd);
    CHECK(copy >= 0);
    CHECK_ERRNO(write(fd, "x", 1), EBADF);
    CHECK_EQ(pthread_setname_np(thread, "first"), 0);
    CHECK_EQ(readv(fd, (struct iovec[]){{head, 2}, {tail, 1}}, 2), 3);
    CHECK(!strcmp(head, "fi") && !strcmp(tail, "r") && lseek(copy, 0, SEEK_CUR) == 3);
    CHECK(pread(fd, tail, 7, 1) == 5 && !strcmp(tail, "irst\n"), "%s", tail);
    CHECK_ERRNO(preadv(fd, (struct iovec[UIO_MAXIOV + 1]){0}, UIO_MAXIOV + 1, 0), EINVAL);
    CHECK(!strcmp(read_text(copy), "st\n"));
    CHECK_EQ(pthread_setname_np(thread, "second"), 0);
    CHECK(!lseek(fd, 0, SEEK_SET) && dup2(fd, copy) == copy && !close(fd));
    CHECK(!strcmp(read_text(copy), "second\n"));
}

static void check_chdir(int id) {
    char path[100];
    snprintf(path, sizeof path, "/proc/self/task/%d", id);
    CHECK(!chdir(path) && !access("status", R_OK) && !chdir("/"));
}

int main(void) {
    sigset_t blocked = make_signal_set(SIGINT);
    CHECK(!sem_init(&resume_permit, 0, 0) && !pthread_sigmask(SIG_SETMASK, &blocked, NULL));
    thread_group group = start_threads(MANY_THREADS, set_up_and_block);
    wait_until_blocked(MANY_THREADS);
    for (int i = 0; i < MANY_THREADS; i++)
        check_other_thread(i);
    check_main();
    check_history();
    check_offsets(group.threads[1].id, tids[1]);
    wait_until_parked(0);
    check_chdir(tids[2]);
    int exited_stat_fd = open_file("/proc/self/task", tids[3], "stat", O_RDONLY);
    for (int i = 0; i < MANY_THREADS; i++)
        sem_post(&resume_permit);
    join_threads(group);
    WAIT_UNTIL(pread(exited_stat_fd, &(char){0}, 1, 0) == -1 && errno == ESRCH);
}
