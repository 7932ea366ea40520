// A closed file that stays open through another reference still has events. poll never reports
// them for the file that reuses the number, and still reports that file's own.
//
// prints: using kernel threads: .*seccomp
#include "support/close_matrix.h"
#include "support/transfer_calls.h"

enum { PAYLOAD_SIZE = 512 << 10 };

// The first rows hold the file in one of send_calls.
enum { DUPLICATE = ARRAY_SIZE(send_calls), IN_TRANSIT, HOLDER_COUNT };

static struct test_case {
    int fds[2], new_peer;
    int has_new_data;
} cases[HOLDER_COUNT];

static unsigned char payload[PAYLOAD_SIZE];

static void hold_file(int index) {
    int fd = cases[index].fds[0], unread_pair[2];
    // A wait makes a poller register the file.
    CHECK_EQ(poll(&(struct pollfd){fd, POLLIN, 0}, 1, 1), 0);
    if (index == DUPLICATE)
        CHECK(dup(fd) >= 0);
    if (index == IN_TRANSIT) {
        open_unix_pair(unread_pair);
        pass_fd(unread_pair[0], fd);
    }
    announce_blocking();
    if (index < DUPLICATE)
        send_calls[index].transfer(fd, payload, PAYLOAD_SIZE);
}

static void close_descriptor(int index) {
    cases[index].new_peer = close_and_reuse(cases[index].fds[0]);
}

static void poll_new_file(int index) {
    struct pollfd query = {cases[index].fds[0], POLLIN | POLLRDHUP, 0};
    CHECK_ERRNO(recv(query.fd, &(char){}, 1, MSG_DONTWAIT), EAGAIN);
    CHECK_EQ(poll(&query, 1, 1), 0);
    announce_blocking();
    CHECK_EQ(poll(&query, 1, -1), 1);
    CHECK(LOAD(cases[index].has_new_data) && query.revents == POLLIN,
          "%s: holder %d: revents is %#x for an idle socket", variant.name, index, query.revents);
    CHECK_EQ(read_byte(query.fd), 'n');
}

static void test_events(void) {
    if (!variant.reuses_number || variant.runs_handler)
        return; // there is no new file, or the handler would end the calls that hold the old one
    for (int i = 0; i < HOLDER_COUNT; i++)
        open_unix_pair(cases[i].fds);
    close_under_blocked_calls(start_threads(HOLDER_COUNT, hold_file), close_descriptor);
    thread_group pollers = start_threads(HOLDER_COUNT, poll_new_file);
    wait_until_blocked(HOLDER_COUNT);
    for (int i = 0; i < HOLDER_COUNT; i++) {
        CHECK(write(cases[i].fds[1], "o", 1) == 1, "%s: holder %d released its file", variant.name,
              i);
        CHECK_EQ(shutdown(cases[i].fds[1], SHUT_WR), 0);
    }
    sleep_ms(20);
    for (int i = 0; i < HOLDER_COUNT; i++) {
        STORE(cases[i].has_new_data, 1);
        write_byte(cases[i].new_peer, 'n');
    }
    join_threads(pollers);
}

int main(void) { run_close_matrix(test_events); }
