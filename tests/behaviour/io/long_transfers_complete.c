// A call that the kernel ends early for any pending signal moves all of its bytes while another
// thread aims a timer at it or installs a filter.
//
// prints: using kernel threads: .*seccomp
#include "support/filters.h"
#include "support/kicks.h"
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/uio.h>

enum { SIZE = 1 << 20, DISTURBANCE_COUNT = 5 };

static char buffer[SIZE];
static const struct iovec vector[] = {{buffer, 100}, {buffer + 100, SIZE - 100}};
static int zero_fd, full_fd, random_fd, urandom_fd, null_fd, source_fd, target_fd, pipe_fds[2];
static int started_count, thread_ids[2];
static bool is_stopping;

static long drain_pipe(long count) {
    CHECK_EQ(splice(pipe_fds[0], nullptr, null_fd, nullptr, SIZE, 0), count);
    return count;
}

// Returns SIZE if a listing is as long as the first.
static long list_directory(void) {
    static long expected_length;
    int fd = open(".", O_RDONLY);
    long length = getdents64(fd, buffer, SIZE);
    CHECK_EQ(close(fd), 0);
    expected_length = expected_length ?: length;
    return length == expected_length ? SIZE : length;
}

static void fill_directory(void) {
    CHECK_EQ(close(creat("file", 0600)), 0);
    for (int i = 0; i < 500; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        CHECK_EQ(link("file", name), 0);
    }
    list_directory();
}

// clang-format off
#define TRANSFERS(X) \
    X(read(zero_fd, buffer, SIZE)) \
    X(readv(full_fd, vector, 2)) \
    X(pread(urandom_fd, buffer, SIZE, 1)) \
    X(preadv(random_fd, vector, 2, 1)) \
    X(preadv2(zero_fd, vector, 2, -1, RWF_HIPRI)) \
    X(write(urandom_fd, buffer, SIZE)) \
    X(pwrite(random_fd, buffer, SIZE, 1)) \
    X(syscall(SYS_getrandom, buffer, SIZE, 0)) \
    X(sendfile(target_fd, source_fd, &(off_t){0}, SIZE)) \
    X(copy_file_range(source_fd, &(off_t){0}, target_fd, nullptr, SIZE, 0)) \
    X(list_directory()) \
    X(drain_pipe(splice(urandom_fd, nullptr, pipe_fds[1], nullptr, SIZE, 0)))
// clang-format on

static int transfer_index;

static void run_transfer(int index) {
    CHECK_EQ(lseek(target_fd, 0, SEEK_SET), 0);
#define RUN_IF_SELECTED(call) \
    if (!index--)             \
        CHECK_EQ(call, SIZE);
    TRANSFERS(RUN_IF_SELECTED)
}

static void repeat_transfer(int index) {
    STORE(thread_ids[0], gettid());
    while (!LOAD(is_stopping)) {
        ADD(started_count, 1);
        run_transfer(transfer_index);
    }
}

static void disturb_transfer(int index, void (*disturb)(int round), int disturbance_count) {
    transfer_index = index;
    STORE(is_stopping, false);
    STORE(started_count, 0);
    thread_group group = start_threads(1, repeat_transfer);
    for (int i = 0; i < disturbance_count; i++) {
        WAIT_UNTIL(LOAD(started_count) > i, "transfer %d has not started", index);
        disturb(i);
    }
    STORE(is_stopping, true);
    join_threads(group);
}

static void kick_caller(int round) { kick_thread(LOAD(thread_ids[0]), round); }
static void install_filter(int round) { forbid_syscall_in_all_threads(SYS_reboot); }

static int fifo_fds[2];

static void write_to_fifo(int index) {
    STORE(thread_ids[index], gettid());
    announce_blocking();
    CHECK_EQ(index ? pwritev2(pipe_fds[1], vector, 2, -1, RWF_DSYNC)
                   : write(fifo_fds[1], buffer, SIZE),
             SIZE);
}

// The first call on a FIFO, and a call with flags on a pipe.
static void test_blocked_writes(void) {
    CHECK(!mkfifo("fifo", 0600) && !pipe(pipe_fds));
    fifo_fds[0] = open("fifo", O_RDWR), fifo_fds[1] = open("fifo", O_WRONLY);
    thread_group writers = start_threads(2, write_to_fifo);
    wait_until_blocked(2);
    for (int i = 0; i < 2; i++)
        kick_thread(LOAD(thread_ids[i]), 0);
    static char received[SIZE];
    for (long count = 0; count < SIZE;)
        count += read(fifo_fds[0], received, SIZE);
    for (long count = 0; count < SIZE;)
        count += read(pipe_fds[0], received, SIZE);
    join_threads(writers);
}

int main(void) {
#define COUNT_ONE(call) +1 // NOLINT(bugprone-macro-parentheses)
    constexpr int TRANSFER_COUNT = TRANSFERS(COUNT_ONE);
    zero_fd = open("/dev/zero", O_RDONLY), full_fd = open("/dev/full", O_RDONLY);
    random_fd = open("/dev/random", O_RDWR), urandom_fd = open("/dev/urandom", O_RDWR);
    null_fd = open("/dev/null", O_WRONLY);
    source_fd = memfd_create("source", 0), target_fd = memfd_create("target", 0);
    CHECK_EQ(write(source_fd, buffer, SIZE), SIZE);
    CHECK(!pipe(pipe_fds) && fcntl(pipe_fds[1], F_SETPIPE_SZ, SIZE) == SIZE);
    fill_directory();
    for (int i = 0; i < TRANSFER_COUNT; i++)
        disturb_transfer(i, kick_caller, DISTURBANCE_COUNT);
    test_blocked_writes();
    disturb_transfer(2, install_filter, 1);
}
