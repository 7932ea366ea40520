/*
 * legacy_server.c: an echo server in the oldest style, with a thread for each connection and
 * blocking calls throughout. It knows nothing of vtshim.
 */
#include "common.h"
#include "pool.h"

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/socket.h>
#include <unistd.h>

constexpr int BUFFER_SIZE = 512;
constexpr int IDLE_TIMEOUT_MS = 60 * 1000;
constexpr int ACCEPT_RETRY_US = 100 * 1000;

static struct {
    int port;
    bool poll;
    int workers;
} options;

static bool wait_readable(int fd) {
    struct pollfd request = {.fd = fd, .events = POLLIN};
    return poll(&request, 1, IDLE_TIMEOUT_MS) == 1;
}

static bool echo_once(int fd) {
    char request[BUFFER_SIZE], response[BUFFER_SIZE];
    if (options.poll && !wait_readable(fd))
        return false;
    ssize_t size = read(fd, request, sizeof request);
    if (size <= 0)
        return false;
    if (options.workers == 0)
        return write(fd, request, size) == size;
    pool_echo(request, response, size);
    return write(fd, response, size) == size;
}

static void *serve_connection(void *argument) {
    int fd = (int)(intptr_t)argument;
    while (echo_once(fd))
        continue;
    close(fd);
    return nullptr;
}

[[noreturn]] static void accept_forever(int listener) {
    pthread_attr_t detached;
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    for (;;) {
        int fd = accept(listener, nullptr, nullptr);
        if (fd < 0) {
            warn("accept");
            usleep(ACCEPT_RETRY_US);
            continue;
        }
        pthread_t thread;
        errno = pthread_create(&thread, &detached, serve_connection, (void *)(intptr_t)fd);
        if (errno != 0) {
            warn("pthread_create");
            close(fd);
        }
    }
}

enum { OPTION_PORT = FIRST_LONG_OPTION, OPTION_POLL, OPTION_POOL };

static error_t parse_option(int option, char *value, struct argp_state *) {
    switch (option) {
    case OPTION_PORT:
        options.port = parse_integer("--port", value, 0, UINT16_MAX);
        return 0;
    case OPTION_POLL:
        options.poll = true;
        return 0;
    case OPTION_POOL:
        options.workers = parse_integer("--pool", value, 1, 10000);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option known_options[] = {
    {"port", OPTION_PORT, "N", .doc = "where to listen (default: any free port, which is printed)"},
    {"poll", OPTION_POLL, .doc = "poll, with a 60 s timeout, before each read"},
    {"pool", OPTION_POOL, "WORKERS", .doc = "hand each request to a pool of worker threads"},
    {}};

static const struct argp command_line = {
    known_options, parse_option,
    .doc = "Echoes what it receives on 127.0.0.1, with a thread for each connection."};

int main(int argc, char **argv) {
    parse_options(&command_line, argc, argv);
    raise_descriptor_limit();
    signal(SIGPIPE, SIG_IGN);
    pool_start(options.workers);
    accept_forever(listen_on_loopback(options.port));
}
