// A poll of one socket that was empty reports exactly what has happened to it, among the requested
// events, and never an event whose bytes have been read already.
#include "harness.h"

enum { DATA, HALF_CLOSE, RESET, EVENT_COUNT, ROUND_COUNT = 3000 };

static const short requested_events[] = {POLLIN, POLLIN | POLLPRI | POLLRDHUP};
static int sockets[2];
static struct pollfd query;

static void drain_and_poll(int i) {
    CHECK_ERRNO(recv(sockets[0], &(char){0}, 1, MSG_DONTWAIT), EAGAIN);
    announce_blocking();
    CHECK_EQ(poll(&query, 1, -1), 1);
}

static void cause_event(int event) {
    struct linger reset_on_close = {1, 0};
    if (event == DATA)
        write_byte(sockets[1], 'x');
    else if (event == HALF_CLOSE)
        CHECK_EQ(shutdown(sockets[1], SHUT_WR), 0);
    else
        CHECK(!setsockopt(sockets[1], SOL_SOCKET, SO_LINGER, &reset_on_close,
                          sizeof reset_on_close) &&
              !close(sockets[1]));
}

static void echo_bytes(int i) {
    for (int round = 0; round < ROUND_COUNT; round++)
        write_byte(sockets[1], read_byte(sockets[1]));
}

int main(void) {
    for (int i = 0; i < EVENT_COUNT * ARRAY_SIZE(requested_events); i++) {
        open_tcp_pair(sockets);
        query = (struct pollfd){sockets[0], requested_events[i / EVENT_COUNT], -1};
        thread_group poller = start_threads(1, drain_and_poll);
        wait_until_blocked(1);
        cause_event(i % EVENT_COUNT);
        join_threads(poller);
        struct pollfd repeated_query = query;
        CHECK_EQ(poll(&repeated_query, 1, 0), 1);
        CHECK_EQ(query.revents, repeated_query.revents);
    }

    // Reads that do not wait take bytes that a poller may be about to report.
    open_tcp_pair(sockets);
    thread_group peer = start_threads(1, echo_bytes);
    for (int round = 0; round < ROUND_COUNT; round++) {
        char bytes[2];
        struct pollfd input = {sockets[0], POLLIN, 0};
        write_byte(sockets[0], 'x');
        if (round % 2)
            CHECK_EQ(poll(&input, 1, -1), 1);
        while (recv(sockets[0], bytes, sizeof bytes, MSG_DONTWAIT) != 1)
            CHECK(round % 2 == 0, "poll reported POLLIN for an empty socket");
    }
    join_threads(peer);
}
