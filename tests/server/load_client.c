/*
 * load_client.c: keeps one request in flight on each connection to an echo server, checks every
 * response, and reports throughput and latency.
 *
 * A request costs one send, one recv, a clock reading and a share of an epoll_wait. Nothing is
 * stored for it but its number, from which its bytes can be made again.
 *
 * Timing starts once every connection has been answered once, and ends when the last request in
 * flight is answered, so a server cannot look fast by starving some of its clients.
 */
#include "common.h"
#include "histogram.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

constexpr int REQUEST_WORDS = 8;
constexpr int REQUEST_SIZE = REQUEST_WORDS * sizeof(uint64_t);
constexpr int MAX_EVENTS = 256;
/* Few enough to fit a listen queue: an overflow would cost a second's retransmission. */
constexpr int CONNECT_BATCH_SIZE = 128;
constexpr int SPARE_DESCRIPTORS = 8;

static struct {
    int port;
    int connections;
    double seconds;
    bool reconnect;
    int timeout;
} options = {.connections = 100, .seconds = 3, .timeout = 20};

struct connection {
    int fd;            /* -1 while closed */
    unsigned received; /* bytes of the response so far */
    uint64_t request;  /* unique, so that a stale response or another connection's is caught */
    uint64_t started_ns;
};

static int poller;
static int in_flight;
static struct histogram latencies_ns;

static uint64_t get_monotonic_ns() {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void handle_timeout(int) {
    static const char message[] = "load_client: the server stopped responding\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(1);
}

static void make_request(uint64_t number, uint64_t words[REQUEST_WORDS]) {
    const uint64_t multiplier = 0x9e3779b97f4a7c15; /* odd, so distinct words stay distinct */
    for (int i = 0; i < REQUEST_WORDS; i++)
        words[i] = (number * REQUEST_WORDS + i) * multiplier;
}

static void open_connection(struct connection *connection) {
    /* Close by reset, or sockets in TIME_WAIT use up the local ports within a second. */
    const struct linger reset = {.l_onoff = 1, .l_linger = 0};
    struct sockaddr_in server = make_loopback_address(options.port);
    struct epoll_event event = {.events = EPOLLIN | EPOLLRDHUP | EPOLLET, .data.ptr = connection};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset) != 0 ||
        connect(fd, (struct sockaddr *)&server, sizeof server) != 0 ||
        epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event) != 0)
        err(1, "cannot connect to 127.0.0.1:%d", options.port);
    connection->fd = fd;
}

static void send_request(struct connection *connection, uint64_t now) {
    static uint64_t requests_sent;
    if (connection->fd < 0)
        open_connection(connection);
    connection->request = ++requests_sent;
    connection->received = 0;
    connection->started_ns = now;

    uint64_t request[REQUEST_WORDS];
    make_request(connection->request, request);
    if (send(connection->fd, request, REQUEST_SIZE, MSG_NOSIGNAL) != REQUEST_SIZE)
        err(1, "cannot send a request");
    in_flight++;
}

/* Checks what has arrived, and returns whether it completes the response. */
static bool receive_response(struct connection *connection, bool hung_up) {
    char response[REQUEST_SIZE + 1]; /* the extra byte detects a response that is too long */
    ssize_t size = recv(connection->fd, response, sizeof response, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN)
        return false;
    if (size < 0)
        err(1, "cannot receive a response");

    uint64_t request[REQUEST_WORDS];
    make_request(connection->request, request);
    if (connection->received + size > REQUEST_SIZE ||
        memcmp(response, (char *)request + connection->received, size) != 0)
        errx(1, "wrong response to request %" PRIu64, connection->request);
    connection->received += size;

    bool complete = size > 0 && connection->received == REQUEST_SIZE;
    if (hung_up && !(complete && options.reconnect))
        errx(1, "the server closed a connection");
    return complete;
}

/* Receives responses until none is pending. Until `deadline_ns`, each triggers a new request. */
static void exchange_until(uint64_t deadline_ns) {
    struct epoll_event events[MAX_EVENTS];
    while (in_flight > 0) {
        int ready = epoll_wait(poller, events, MAX_EVENTS, -1);
        if (ready < 0 && errno != EINTR)
            err(1, "epoll_wait");
        for (int i = 0; i < ready; i++) {
            struct connection *connection = events[i].data.ptr;
            if (!receive_response(connection, events[i].events & EPOLLRDHUP))
                continue;
            uint64_t now = get_monotonic_ns();
            histogram_add(&latencies_ns, now - connection->started_ns);
            in_flight--;
            if (options.reconnect) {
                close(connection->fd);
                connection->fd = -1;
            }
            if (now < deadline_ns)
                send_request(connection, now);
        }
    }
}

static void open_all_connections(struct connection *connections) {
    for (int i = 0; i < options.connections; i++) {
        alarm(options.timeout);
        connections[i].fd = -1;
        send_request(&connections[i], get_monotonic_ns());
        if (in_flight == CONNECT_BATCH_SIZE)
            exchange_until(0);
    }
    exchange_until(0);
}

/* `vtshim ab` counts the server's CPU time between the two lines that this prints. */
static void measure_load(struct connection *connections) {
    latencies_ns = (struct histogram){};
    alarm((unsigned)options.seconds + 1 + options.timeout);
    printf("measuring %d connections\n", options.connections);

    uint64_t start = get_monotonic_ns();
    for (int i = 0; i < options.connections; i++)
        send_request(&connections[i], get_monotonic_ns());
    exchange_until(start + (uint64_t)(options.seconds * 1e9));
    double seconds = (double)(get_monotonic_ns() - start) / 1e9;

    printf("requests=%" PRIu64 " seconds=%.3f throughput=%.1f p50=%.1fus p95=%.1fus p99=%.1fus\n",
           latencies_ns.count, seconds, (double)latencies_ns.count / seconds,
           (double)histogram_get_percentile(&latencies_ns, 50) / 1e3,
           (double)histogram_get_percentile(&latencies_ns, 95) / 1e3,
           (double)histogram_get_percentile(&latencies_ns, 99) / 1e3);
}

enum {
    OPTION_PORT = FIRST_LONG_OPTION,
    OPTION_CONNECTIONS,
    OPTION_SECONDS,
    OPTION_RECONNECT,
    OPTION_TIMEOUT,
};

static error_t parse_option(int option, char *value, struct argp_state *) {
    switch (option) {
    case OPTION_PORT:
        options.port = parse_integer("--port", value, 1, UINT16_MAX);
        return 0;
    case OPTION_CONNECTIONS:
        options.connections = parse_integer("--connections", value, 1, UINT16_MAX);
        return 0;
    case OPTION_SECONDS:
        options.seconds = parse_real("--seconds", value, 0.001, 1e6);
        return 0;
    case OPTION_RECONNECT:
        options.reconnect = true;
        return 0;
    case OPTION_TIMEOUT:
        options.timeout = parse_integer("--timeout", value, 1, 3600);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option known_options[] = {
    {"port", OPTION_PORT, "N", .doc = "where the server listens (required)"},
    {"connections", OPTION_CONNECTIONS, "N", .doc = "each has one request in flight (default 100)"},
    {"seconds", OPTION_SECONDS, "S", .doc = "how long to measure (default 3)"},
    {"reconnect", OPTION_RECONNECT, .doc = "open a new connection for each request"},
    {"timeout", OPTION_TIMEOUT, "S", .doc = "timeout for a stalled server (default 20)"},
    {}};

static const struct argp command_line = {
    known_options, parse_option,
    .doc = "Sends 64-byte requests to an echo server on 127.0.0.1 and checks every response."};

int main(int argc, char **argv) {
    parse_options(&command_line, argc, argv);
    if (options.port == 0)
        errx(2, "--port is required; see --help");
    long limit = raise_descriptor_limit();
    if (options.connections + SPARE_DESCRIPTORS > limit)
        errx(1, "%d connections do not fit the limit of %ld descriptors (ulimit -Hn)",
             options.connections, limit);
    setvbuf(stdout, nullptr, _IOLBF, 0);
    signal(SIGALRM, handle_timeout);

    poller = epoll_create1(0);
    struct connection *connections = calloc(options.connections, sizeof *connections);
    if (poller < 0 || connections == nullptr)
        err(1, "cannot start");
    open_all_connections(connections);
    measure_load(connections);
    free(connections);
    return 0;
}
