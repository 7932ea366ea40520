#include "preload/inspector/transport/snapshot.h"

#include "preload/inspector/base/procfs.h"
#include "preload/inspector/base/strings.h"
#include "runtime/trace/observer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

constexpr int RETRY_INTERVAL_MS = 250;
constexpr int RESPONSE_TIMEOUT_SECONDS = 15;

struct snapshot {
    int pid;
    enum request_kind kind;
    struct snapshot_totals *totals;
    FILE *stream;
    char stream_buffer[256 << 10];
};

/* Abstract sockets belong to a network namespace. setns fails unless the inspector is root. */
static void enter_network_namespace(int pid) {
    AUTO_FREE char *path = procfs_locate_file(pid, "ns/net");
    int namespace_fd = open(path, O_RDONLY);
    if (namespace_fd < 0)
        return;
    setns(namespace_fd, CLONE_NEWNET);
    close(namespace_fd);
}

static uint64_t generate_request(enum request_kind kind) {
    uint64_t nonce;
    if (getrandom(&nonce, sizeof nonce, 0) < 0)
        exit_with_error("getrandom: %m");
    return nonce << CHAR_BIT | kind;
}

static int open_listener(uint64_t request) {
    struct sockaddr_un address = get_request_address(request);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) ||
        listen(listener, SOMAXCONN))
        exit_with_error("cannot listen on a Unix socket for the snapshot: %m");
    return listener;
}

static void send_request(const struct target *target, uint64_t request) {
    siginfo_t info = {.si_signo = SIGNAL_INSPECT, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = (void *)request;
    if (syscall(SYS_rt_tgsigqueueinfo, target->pid, target->monitor_tid, SIGNAL_INSPECT, &info))
        exit_with_error("cannot signal process %d: %m", target->pid);
}

/* Returns -1 after RETRY_INTERVAL_MS without a connection, or if the peer is not `pid`. */
[[nodiscard]] static int accept_from_process(int listener, int pid) {
    struct ucred peer = {};
    if (poll(&(struct pollfd){listener, POLLIN, 0}, 1, RETRY_INTERVAL_MS) <= 0)
        return -1;
    int connection = accept(listener, nullptr, nullptr);
    if (connection < 0)
        return -1;
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    if (peer.pid == pid)
        return connection;
    close(connection);
    return -1;
}

static int request_connection(const struct target *target, uint64_t request) {
    constexpr int MAX_ATTEMPTS = RESPONSE_TIMEOUT_SECONDS * 1000 / RETRY_INTERVAL_MS;
    int listener = open_listener(request);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        send_request(target, request);
        int connection = accept_from_process(listener, target->pid);
        if (connection >= 0) {
            close(listener);
            return connection;
        }
    }
    exit_with_error("process %d does not answer: it is stopped, cannot start a task, or is in a "
                    "network namespace that only root can enter",
                    target->pid);
}

static bool read_stream(void *stream, void *buffer, size_t size) {
    return fread(buffer, 1, size, stream) == size;
}

[[noreturn]] static void exit_with_refusal(const struct snapshot *snapshot, int error) {
    if (error == -EBUSY)
        exit_with_error("process %d is already serving this command; try again when that has ended",
                        snapshot->pid);
    if (snapshot->kind == REQUEST_DETACH)
        exit_with_error("process %d cannot start a kernel thread for each of its threads, and is "
                        "unchanged; raise its limit on tasks (RLIMIT_NPROC, pids.max) first",
                        snapshot->pid);
    exit_with_error("process %d has no memory for the request", snapshot->pid);
}

static const struct message *read_message(struct snapshot *snapshot) {
    const struct message *message = message_read(read_stream, snapshot->stream);
    if (!message)
        exit_with_error("process %d did not finish its answer: it has exited, has been stopped, or "
                        "has moved to kernel threads",
                        snapshot->pid);
    if (message->type == MESSAGE_GOODBYE && message->error)
        exit_with_refusal(snapshot, message->error);
    if (message->type == MESSAGE_TOTALS)
        snapshot->totals->last = message->totals;
    return message;
}

struct snapshot *snapshot_request(const struct target *target, enum request_kind kind,
                                  struct request_parameters parameters,
                                  struct snapshot_totals *totals) {
    enter_network_namespace(target->pid);
    int connection = request_connection(target, generate_request(kind));
    send(connection, &parameters, sizeof parameters, MSG_NOSIGNAL);
    struct timeval timeout = {.tv_sec = RESPONSE_TIMEOUT_SECONDS + parameters.duration / SECOND};
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    struct snapshot *snapshot = XNEW(struct snapshot);
    snapshot->pid = target->pid;
    snapshot->kind = kind;
    snapshot->stream = fdopen(connection, "r");
    if (!snapshot->stream)
        exit_out_of_memory();
    setvbuf(snapshot->stream, snapshot->stream_buffer, _IOFBF, sizeof snapshot->stream_buffer);
    snapshot->totals = totals;
    while (read_message(snapshot)->type != MESSAGE_TOTALS)
        continue;
    totals->first = totals->last;
    return snapshot;
}

const struct message *snapshot_read_message(struct snapshot *snapshot) {
    const struct message *message = read_message(snapshot);
    if (message->type != MESSAGE_GOODBYE)
        return message;
    fclose(snapshot->stream);
    free(snapshot);
    return nullptr;
}
