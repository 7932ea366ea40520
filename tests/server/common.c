#include "common.h"

#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>

void parse_options(const struct argp *command_line, int argc, char **argv) {
    argp_err_exit_status = 2;
    errno = argp_parse(command_line, argc, argv, 0, nullptr, nullptr);
    if (errno != 0)
        err(1, "cannot read the options");
}

double parse_real(const char *option, const char *text, double min, double max) {
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end != '\0' || !(value >= min && value <= max))
        errx(2, "%s expects a number from %.10g to %.10g, not '%s'", option, min, max, text);
    return value;
}

int parse_integer(const char *option, const char *text, int min, int max) {
    double value = parse_real(option, text, min, max);
    if (value != (int)value)
        errx(2, "%s expects an integer, not '%s'", option, text);
    return (int)value;
}

long raise_descriptor_limit() {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        err(1, "getrlimit");
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) != 0)
        err(1, "setrlimit");
    return (long)limit.rlim_cur;
}

struct sockaddr_in make_loopback_address(int port) {
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

int listen_on_loopback(int port) {
    struct sockaddr_in address = make_loopback_address(port);
    socklen_t size = sizeof address;
    int on = 1;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    /* Accepted sockets inherit TCP_NODELAY, which saves a call for each. */
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0)
        err(1, "cannot listen on port %d", port);
    printf("listening on 127.0.0.1:%d\n", ntohs(address.sin_port));
    fflush(stdout);
    return listener;
}
