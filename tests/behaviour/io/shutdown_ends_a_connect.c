// A connect that waits on a full backlog fails when another thread shuts its socket down.
#include "harness.h"

static struct sockaddr_in address;
static int client;

static void connect_until_shutdown(int i) {
    announce_blocking();
    CHECK_ERRNO(connect(client, (struct sockaddr *)&address, sizeof address), ECONNRESET);
}

int main(void) {
    stop_idle_threads(start_idle_threads(1)); // only sockets made after a thread can park a connect
    int listener = open_bound_socket(SOCK_STREAM, &address);
    CHECK_EQ(listen(listener, 0), 0);
    open_tcp_connection(&address);
    CHECK_EQ(poll(&(struct pollfd){listener, POLLIN, 0}, 1, -1), 1);
    client = open_socket(AF_INET, SOCK_STREAM);
    thread_group group = start_threads(1, connect_until_shutdown);
    wait_until_blocked(1);
    CHECK_EQ(shutdown(client, SHUT_RDWR), 0);
    join_threads(group);
}
