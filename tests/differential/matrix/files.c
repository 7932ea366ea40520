// The file types and modifiers. A row of parking.def that has no opener here does not compile.
#include "matrix.h"
#include <asm/termbits.h>
#include <linux/filter.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <sys/un.h>

enum { SOCKET_BUFFER_SIZE = 16 << 10 };

static bool set_option(const struct modifier *option, int fd) {
    struct sock_filter accept_all = BPF_STMT(BPF_RET | BPF_K, -1);
#define SET_TO(...) \
    !setsockopt(fd, option->level, option->number, &(__VA_ARGS__), sizeof(__VA_ARGS__))
    if (strstr(option->name, "TIMEO_"))
        return SET_TO((struct timeval){option->sample, 0});
    if (!strcmp(option->name, "SO_LINGER"))
        return SET_TO((struct linger){true, option->sample});
    if (!strcmp(option->name, "SO_ATTACH_FILTER"))
        return SET_TO((struct sock_fprog){1, &accept_all});
    if (!strcmp(option->name, "SO_BINDTODEVICE"))
        return SET_TO("lo");
    if (!strcmp(option->name, "TCP_CONGESTION"))
        return SET_TO("reno");
    if (!strcmp(option->name, "IP_ADD_MEMBERSHIP"))
        return SET_TO((struct ip_mreq){{htonl(INADDR_ALLHOSTS_GROUP)}, {htonl(INADDR_LOOPBACK)}});
    return SET_TO((int){option->sample});
}

// Each request gets an argument that changes nothing.
static bool make_request(unsigned request, int fd) {
    union {
        struct termios2 modes;
        struct ifreq interface;
    } argument = {};
    if (request >= SIOCGIFFLAGS && request <= SIOCGIFINDEX)
        strcpy(argument.interface.ifr_name, "lo");
    else if ((request >= TCSETS && request <= TCSETSF) ||
             _IOC_SIZE(request) == sizeof argument.modes)
        ioctl(fd, TCGETS2, &argument.modes);
    if (request == TIOCGPTPEER)
        return !close(ioctl(fd, request, O_RDWR | O_NOCTTY));
    bool takes_value = request == TCFLSH || request == TCSBRK;
    return ioctl(fd, request, takes_value ? (void *)TCOFLUSH : &argument) >= 0;
}

bool apply_modifier(const struct modifier *modifier, int fd) {
    return modifier->type == SOCKET_OPTION   ? set_option(modifier, fd)
           : modifier->type == IOCTL_REQUEST ? make_request(modifier->number, fd)
                                             : true;
}

// Some options can be set only before a socket is bound.
static bool prepare_file(struct test_case *test) {
    return test->origin == CHANGED_THROUGH_DUPLICATE || apply_modifier(test->modifier, test->fd);
}

static int create_socket(const struct file_type *file) {
    int fd = socket(file->domain, file->type, file->protocol);
    if (fd >= 0) {
        set_socket_option(fd, SO_SNDBUF, SOCKET_BUFFER_SIZE);
        set_socket_option(fd, SO_RCVBUF, SOCKET_BUFFER_SIZE);
    }
    return fd;
}

// To the loopback address, or to an abstract one that the kernel picks.
static bool bind_locally(int fd, int domain) {
    struct sockaddr_in ipv4 = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in6 ipv6 = {AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    struct sockaddr_un local = {AF_UNIX};
    CHECK(fd >= 0);
    return domain == AF_INET    ? !bind(fd, (struct sockaddr *)&ipv4, sizeof ipv4)
           : domain == AF_INET6 ? !bind(fd, (struct sockaddr *)&ipv6, sizeof ipv6)
                                : !bind(fd, (struct sockaddr *)&local, sizeof local.sun_family);
}

static int connect_to(int fd, int target_fd) {
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    CHECK_EQ(getsockname(target_fd, (struct sockaddr *)&address, &length), 0);
    return connect(fd, (struct sockaddr *)&address, length);
}

static bool open_connection(struct test_case *test) {
    const struct file_type *file = test->file;
    if (file->domain == AF_UNIX) {
        int pair[2];
        CHECK_EQ(socketpair(AF_UNIX, file->type, 0, pair), 0);
        test->fd = pair[0], test->peer = pair[1];
        set_socket_option(test->fd, SO_SNDBUF, SOCKET_BUFFER_SIZE);
        return prepare_file(test);
    }
    test->fd = create_socket(file), test->peer = create_socket(file);
    if (test->fd < 0 || !bind_locally(test->peer, file->domain) || !prepare_file(test))
        return false;
    if (file->type == SOCK_DGRAM) {
        CHECK(!connect_to(test->fd, test->peer) && !connect_to(test->peer, test->fd));
        return true;
    }
    int listener = test->peer;
    CHECK(!listen(listener, 1) && !connect_to(test->fd, listener), "%s", test->modifier->name);
    // TCP_DEFER_ACCEPT delays the last acknowledgement of the handshake, and this sends it.
    CHECK_EQ(setsockopt(test->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int)), 0);
    CHECK((test->peer = accept(listener, nullptr, nullptr)) >= 0 && !close(listener));
    CHECK_EQ(setsockopt(test->peer, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), 0);
    return true;
}

static int get_original_fd(const struct test_case *test) {
    return test->duplicate >= 0 ? test->duplicate : test->fd;
}

static bool open_listener(struct test_case *test) {
    test->fd = create_socket(test->file), test->peer = create_socket(test->file);
    return test->fd >= 0 && prepare_file(test) && bind_locally(test->fd, test->file->domain) &&
           !listen(test->fd, 1);
}

static void deliver_connection(struct test_case *test, const char *bytes) {
    CHECK_EQ(connect_to(test->peer, get_original_fd(test)), 0);
    send(test->peer, bytes, 1, MSG_NOSIGNAL); // for TCP_DEFER_ACCEPT
}

// The write fails if the call has returned, and has released a replaced file.
static void deliver_bytes(struct test_case *test, const char *bytes) {
    CHECK(write(test->peer, bytes, strlen(bytes)) > 0 || test->event == REPLACEMENT);
}

static bool open_KIND_PIPE(struct test_case *test) {
    int ends[2];
    CHECK_EQ(pipe(ends), 0);
    test->fd = ends[test->call->direction], test->peer = ends[!test->call->direction];
    return prepare_file(test);
}

// Like a FIFO, a pipe that is opened by its path refuses RWF_NOWAIT.
static bool open_fifo(struct test_case *test) {
    char path[32];
    bool is_open = open_KIND_PIPE(test);
    snprintf(path, sizeof path, "/dev/fd/%d", test->fd);
    int reopened = open(path, test->call->direction == READING ? O_RDONLY : O_WRONLY);
    CHECK(reopened >= 0 && !close(test->fd));
    test->fd = reopened;
    return is_open;
}

static bool open_terminal_pair(struct test_case *test, int *master, int *slave, int minimum) {
    struct termios2 modes;
    *master = posix_openpt(O_RDWR | O_NOCTTY);
    if (*master < 0)
        return false;
    CHECK(!unlockpt(*master) && (*slave = open(ptsname(*master), O_RDWR | O_NOCTTY)) >= 0);
    CHECK_EQ(ioctl(*slave, TCGETS2, &modes), 0);
    modes.c_oflag = 0;
    modes.c_lflag = minimum ? 0 : ICANON;
    modes.c_cc[VMIN] = minimum;
    CHECK_EQ(ioctl(*slave, TCSETS2, &modes), 0);
    return prepare_file(test);
}

static bool open_KIND_TERMINAL(struct test_case *test) {
    return open_terminal_pair(test, &test->peer, &test->fd, 1);
}
static bool open_canonical_terminal(struct test_case *test) {
    return open_terminal_pair(test, &test->peer, &test->fd, 0);
}
static bool open_terminal_with_minimum(struct test_case *test) {
    return open_terminal_pair(test, &test->peer, &test->fd, 6);
}
static bool open_terminal_master(struct test_case *test) {
    return open_terminal_pair(test, &test->fd, &test->peer, 1);
}

// A kernel worker passes the bytes on. A poll of a terminal that has no input waits for it.
static void deliver_to_terminal(struct test_case *test, const char *bytes) {
    deliver_bytes(test, bytes);
    poll(&(struct pollfd){get_original_fd(test), POLLIN, 0}, 1, 0);
}

static bool open_KIND_EVENTFD(struct test_case *test) {
    test->fd = eventfd(0, 0);
    return prepare_file(test);
}

static void deliver_count(struct test_case *test, const char *bytes) {
    CHECK_EQ(eventfd_write(test->peer >= 0 ? test->peer : get_original_fd(test), strlen(bytes)), 0);
}

static bool open_KIND_TIMERFD(struct test_case *test) {
    test->fd = timerfd_create(CLOCK_MONOTONIC, 0);
    return prepare_file(test);
}

static void deliver_expiry(struct test_case *test, const char *bytes) {
    struct pollfd query = {get_original_fd(test), POLLIN, 0};
    CHECK_EQ(timerfd_settime(query.fd, 0, &(struct itimerspec){.it_value = {0, 1}}, nullptr), 0);
    WAIT_UNTIL(poll(&query, 1, 0) || LOAD(test->return_phase) >= 0);
}

static bool open_KIND_SIGNALFD(struct test_case *test) {
    sigset_t signals = make_signal_set(SIGUSR2);
    test->fd = signalfd(-1, &signals, 0);
    return prepare_file(test);
}

static void deliver_signal(struct test_case *test, const char *bytes) {
    pthread_kill(test->thread, SIGUSR2);
}

static bool open_KIND_INOTIFY(struct test_case *test) {
    char path[32];
    test->fd = inotify_init(), test->peer = memfd_create("watched", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", test->peer);
    CHECK(inotify_add_watch(test->fd, path, IN_ATTRIB) >= 0);
    return prepare_file(test);
}

static void deliver_attribute_change(struct test_case *test, const char *bytes) {
    CHECK_EQ(fchmod(test->peer, 0600), 0);
}

static bool open_KIND_EPOLL(struct test_case *test) {
    test->fd = epoll_create1(0), test->peer = eventfd(0, 0);
    CHECK_EQ(epoll_ctl(test->fd, EPOLL_CTL_ADD, test->peer, &(struct epoll_event){EPOLLIN}), 0);
    return prepare_file(test);
}

#define TRAITS_KIND_PIPE HAS_PEER | IS_WRITABLE, open_KIND_PIPE, deliver_bytes
#define TRAITS_KIND_TERMINAL HAS_PEER, open_KIND_TERMINAL, deliver_to_terminal
#define TRAITS_KIND_EVENTFD 0, open_KIND_EVENTFD, deliver_count
#define TRAITS_KIND_TIMERFD 0, open_KIND_TIMERFD, deliver_expiry
#define TRAITS_KIND_SIGNALFD 0, open_KIND_SIGNALFD, deliver_signal
#define TRAITS_KIND_INOTIFY IS_SCARCE, open_KIND_INOTIFY, deliver_attribute_change
#define TRAITS_KIND_EPOLL IS_POLL_ONLY, open_KIND_EPOLL, deliver_count

// clang-format off
#define CONNECTION(name, traits, domain, type, protocol) \
    {name, \
     (traits) | IS_SOCKET | HAS_PEER | IS_WRITABLE | ((type) == SOCK_STREAM ? IS_STREAM : 0), \
     open_connection, deliver_bytes, domain, type, protocol},
#define LISTENER(domain) \
    {#domain " listener", IS_SOCKET | IS_LISTENER, open_listener, deliver_connection, domain, \
     SOCK_STREAM},

const struct file_type file_types[] = {
#define SOCKET_TYPE(kind, domain, type, protocol) \
    CONNECTION(#domain " " #type, 0, domain, type, protocol)
#define NODE_TYPE(kind) {#kind, TRAITS_##kind},
#define ANONYMOUS_TYPE(kind, name) {#kind, TRAITS_##kind},
#include "runtime/io/parking.def"
    LISTENER(AF_INET)
    LISTENER(AF_UNIX)
    {"FIFO", HAS_PEER | IS_WRITABLE | MAY_PIN, open_fifo, deliver_bytes},
    {"canonical terminal", HAS_PEER, open_canonical_terminal, deliver_to_terminal},
    {"terminal with VMIN", HAS_PEER | MAY_PIN, open_terminal_with_minimum, deliver_to_terminal},
    {"terminal master", HAS_PEER, open_terminal_master, deliver_to_terminal},
    CONNECTION("UDP-Lite", MAY_PIN, AF_INET, SOCK_DGRAM, IPPROTO_UDPLITE)
};

const struct modifier modifiers[] = {
    {"plain"},
#define OPTION(level, name, sample) {#name, SOCKET_OPTION, level, name, sample},
#define RESTRICTED_OPTION(level, name, neutral, sample, reason) \
    {#name, SOCKET_OPTION, level, name, sample, true},
#define FLAG(direction, flag) {#flag, CALL_FLAG, direction, flag},
#define IOCTL(request) {#request, IOCTL_REQUEST, 0, request},
#include "runtime/io/parking.def"
    {"MSG_PEEK|MSG_WAITALL", CALL_FLAG, READING, MSG_PEEK | MSG_WAITALL, 0, true},
    {"SO_SELECT_ERR_QUEUE", SOCKET_OPTION, SOL_SOCKET, SO_SELECT_ERR_QUEUE, 1, true}, // unlisted
};
// clang-format on

const int file_type_count = ARRAY_SIZE(file_types), modifier_count = ARRAY_SIZE(modifiers);

void close_case_files(struct test_case *test) {
    // With the peer closed first and by a reset, nothing lingers or stays in TIME_WAIT.
    setsockopt(test->peer, SOL_SOCKET, SO_LINGER, &(struct linger){true, 0}, sizeof(struct linger));
    int fds[] = {test->peer, test->fd, test->duplicate};
    for (int i = 0; i < ARRAY_SIZE(fds); i++)
        CHECK(fds[i] < 0 || !close(fds[i]));
}
