// usage: client PORT SERVER_PID SECONDS
//
// The soak test's load: connections that open and close, with every byte checked, and a stream of
// signals for the server. The pauses keep both programs to about a quarter of a CPU.
#include "protocol.h"

enum {
    CONNECTION_COUNT = 200,
    ROUND_COUNT = 3,
    MAX_MESSAGE_SIZE = 32768,
    MAX_PAUSE_MS = 600,
    SIGNAL_INTERVAL_MS = 20
};

static struct sockaddr_in server = {.sin_family = AF_INET};
static long deadline, connection_count, byte_count;

static void exchange_data(int fd, unsigned *seed) {
    char sent[MAX_MESSAGE_SIZE], received[MAX_MESSAGE_SIZE];
    int size = 1 + rand_r(seed) % (1 + (MAX_MESSAGE_SIZE - 1) / (1 << rand_r(seed) % 8));
    for (int i = 0; i < size; i++)
        sent[i] = (char)rand_r(seed);
    write_all(fd, sent, size);
    CHECK_EQ(recv(fd, received, size, MSG_WAITALL), size);
    CHECK_EQ(memcmp(sent, received, size), 0);
    ADD(byte_count, size);
}

static void run_connection(unsigned *seed) {
    int fd = open_tcp_connection(&server);
    struct timeval timeout = {HANG_TIMEOUT_MS / 1000, 0};
    CHECK_EQ(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout), 0);
    // Bound threads are rare, so that they do not hide a leak of kernel threads.
    int scenario = rand_r(seed) % SCENARIO_COUNT;
    write_byte(fd, (char)(scenario == BOUND && rand_r(seed) % 8 ? PLAIN : scenario));
    for (int round = 0; round < ROUND_COUNT; round++) {
        exchange_data(fd, seed);
        sleep_ms(rand_r(seed) % MAX_PAUSE_MS);
    }
    CHECK_EQ(shutdown(fd, SHUT_WR), 0);
    CHECK_EQ(read_byte(fd), END_MARKER);
    CHECK_EQ(read(fd, &(char){0}, 1), 0);
    CHECK_EQ(close(fd), 0);
    ADD(connection_count, 1);
}

static void run_client(int index) {
    unsigned seed = index;
    while (get_time_ms() < deadline)
        run_connection(&seed);
}

int main(int argc, char **argv) {
    CHECK_EQ(argc, 4);
    server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    server.sin_port = htons(strtol(argv[1], nullptr, 10));
    deadline = get_time_ms() + 1000 * strtol(argv[3], nullptr, 10);
    thread_group clients = start_threads(CONNECTION_COUNT, run_client);
    long signal_count = 0;
    for (; get_time_ms() < deadline; signal_count++) {
        CHECK_EQ(kill(strtol(argv[2], nullptr, 10), SIGUSR1), 0);
        sleep_ms(SIGNAL_INTERVAL_MS);
    }
    join_threads(clients);
    printf("%ld connections, %ld bytes checked, %ld process signals\n", connection_count,
           byte_count, signal_count);
}
