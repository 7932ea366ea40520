// Another process that shares a socket can make it non-blocking, give it a timeout or a low-water
// mark, or shut it down under a blocked send. Each applies at once, also after many brief waits.
#include "harness.h"

enum { ROUND_COUNT = 200 };

static int pair[2];

static void echo_bytes(int index) {
    for (int i = 0; i < ROUND_COUNT; i++)
        write_byte(pair[1], read_byte(pair[1]));
}

static void exchange_bytes(int index) {
    thread_group echoer = start_threads(1, echo_bytes);
    for (int i = 0; i < ROUND_COUNT; i++) {
        write_byte(pair[0], 'x');
        read_byte(pair[0]);
    }
    join_threads(echoer);
}

static void set_nonblocking(void) { CHECK_EQ(fcntl(pair[0], F_SETFL, O_NONBLOCK), 0); }
static void set_low_water_mark(void) { set_socket_option(pair[0], SO_RCVLOWAT, 2); }
static void shut_down_peer(void) { CHECK_EQ(shutdown(pair[1], SHUT_RD), 0); }
static void set_timeout(void) {
    struct timeval timeout = {.tv_usec = 20000};
    CHECK_EQ(setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout), 0);
}

static void change_in_child(void (*change)(void)) { CHECK_EQ(reap_child(start_child(change)), 0); }

static void change_busy_socket(void (*change)(void)) {
    open_unix_pair(pair);
    CHECK(dup(pair[0]) >= 0);
    run_in_thread(exchange_bytes);
    change_in_child(change);
}

static void read_nothing(int index) { CHECK_ERRNO(read(pair[0], &(char){0}, 1), EAGAIN); }

static void read_two_bytes(int index) {
    announce_blocking();
    CHECK_EQ(read(pair[0], (char[4]){}, 4), 2);
}

static void send_to_full_socket(int index) {
    announce_blocking();
    CHECK_ERRNO(write(pair[0], "x", 1), EPIPE); // and no SIGPIPE, since it was blocked
}

int main(void) {
    change_busy_socket(set_nonblocking);
    run_in_thread(read_nothing);
    change_busy_socket(set_timeout);
    run_in_thread(read_nothing);

    change_busy_socket(set_low_water_mark);
    write_byte(pair[1], 'a');
    thread_group caller = start_threads(1, read_two_bytes);
    wait_until_blocked(1);
    write_byte(pair[1], 'b');
    join_threads(caller);

    fill_send_buffer(pair[0]);
    caller = start_threads(1, send_to_full_socket);
    wait_until_blocked(1);
    change_in_child(shut_down_peer);
    join_threads(caller);
}
