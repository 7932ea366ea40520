// A small write does not wait for an earlier large one to end, nor for a free buffer of a FIFO
// whose last buffer has room for it.
#include "harness.h"

enum { LARGE_SIZE = 256 << 20, RECORD_SIZE = 32 };

static int ends[2], has_small_write_returned;

static void write_large_payload(int index) {
    void *zeros = mmap(nullptr, LARGE_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    announce_blocking();
    long count = write(ends[1], zeros, LARGE_SIZE);
    CHECK(count > 0 && count < LARGE_SIZE, "the large write returned %ld", count);
}

static void write_one_byte(int index) {
    announce_blocking();
    write_byte(ends[1], 's');
    STORE(has_small_write_returned, 1);
}

static void test_competing_writers(void) {
    static char buffer[1 << 20];
    STORE(has_small_write_returned, 0);
    thread_group large_writer = start_threads(1, write_large_payload);
    wait_until_blocked(1);
    thread_group small_writer = start_threads(1, write_one_byte);
    wait_until_blocked(1);
    for (; !LOAD(has_small_write_returned); sleep_ms(1))
        CHECK(read(ends[0], buffer, sizeof buffer) > 0);
    CHECK_EQ(close(ends[0]), 0);
    join_threads(small_writer);
    join_threads(large_writer);
}

static void fill_fifo_with_records(int index) {
    CHECK(!mkfifo("fifo", 0600) && open("fifo", O_RDONLY | O_NONBLOCK) >= 0);
    int fd = open("fifo", O_WRONLY);
    CHECK_EQ(poll(&(struct pollfd){fd, POLLPRI, 0}, 1, 1), 0);
    for (int free_count = fcntl(fd, F_GETPIPE_SZ); free_count > 0; free_count -= RECORD_SIZE)
        CHECK_EQ(write(fd, (char[RECORD_SIZE]){}, RECORD_SIZE), RECORD_SIZE);
}

int main(void) {
    set_signal_handler(SIGPIPE, SIG_IGN, 0);
    run_in_thread(fill_fifo_with_records);
    CHECK_EQ(pipe(ends), 0);
    test_competing_writers();
    open_unix_pair(ends);
    test_competing_writers();
}
