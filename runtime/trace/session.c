#include "runtime/trace/session.h"

#include "runtime/base/kernel.h"
#include "runtime/sched/fallback_request.h"
#include "runtime/trace/capture.h"
#include "runtime/trace/statistics.h"

#include <linux/close_range.h>
#include <poll.h>
#include <sys/mman.h>

constexpr nanos SOCKET_TIMEOUT = 10 * SECOND;
constexpr int SLEEP_TO_WORK_RATIO = 150; /* with the wake-ups, that is under 1% of a CPU */

void *session_map_memory(size_t size) {
    long address = kernel(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (is_error(address))
        return nullptr;
    kernel(madvise, address, size, MADV_DONTFORK);
    return (void *)address;
}

bool session_may_continue(void) {
    carrier_answer_broadcast(carrier_self());
    return !fallback_is_in_progress();
}

/* Returns false at `deadline`, or if the session has failed. */
static bool wait_for_socket(struct session *session, short events, nanos deadline) {
    for (nanos remaining; !session->has_failed && (remaining = time_until(deadline));) {
        struct timespec timeout = timespec_from(MIN(remaining, SESSION_POLL_INTERVAL));
        struct pollfd socket = {session->socket, events, 0};
        kernel(ppoll, &socket, 1, &timeout, nullptr);
        session->has_failed = !session_may_continue() || socket.revents & ~events;
        if (socket.revents)
            return !session->has_failed;
    }
    return false;
}

/* Sends what the socket accepts without blocking. True if the buffer is then empty. */
static bool try_flush(struct session *session) {
    size_t size = session->buffered_size - session->sent_size;
    long sent = size ? kernel(sendto, session->socket, session->buffer + session->sent_size, size,
                              MSG_NOSIGNAL)
                     : 0;
    session->sent_size += MAX(sent, 0);
    if (session->sent_size < session->buffered_size)
        return false;
    session->sent_size = session->buffered_size = 0;
    return true;
}

static void flush_buffer(struct session *session) {
    while (!session->has_failed && !try_flush(session))
        session->has_failed = !wait_for_socket(session, POLLOUT, deadline_after(SOCKET_TIMEOUT));
}

static bool send_message(struct message_sink *sink, enum message_type type, const void *body,
                         size_t size) {
    struct session *session = CONTAINER_OF(sink, struct session, sink);
    struct message_header header = {type, size};
    if (session->buffered_size + sizeof header + size > sizeof session->buffer)
        flush_buffer(session);
    if (session->has_failed)
        return false;
    char *destination = session->buffer + session->buffered_size;
    __builtin_memcpy(destination, &header, sizeof header);
    __builtin_memcpy(destination + sizeof header, body, size);
    session->buffered_size += sizeof header + size;
    return true;
}

/* The kernel has checked who sent the signal, but anybody could be listening. */
static bool connect_to_inspector(struct session *session, uint64_t request) {
    struct sockaddr_un address = get_request_address(request);
    struct ucred peer = {.uid = -1};
    if (kernel(close_range, 0, ~0U, CLOSE_RANGE_UNSHARE))
        return false;
    session->socket = (int)kernel(socket, AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (kernel(connect, session->socket, &address, sizeof address))
        return false;
    kernel(getsockopt, session->socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return !peer.uid || peer.uid == kernel(geteuid);
}

bool session_open(struct session *session, uint64_t request) {
    session->sink.send = send_message;
    /* The version goes first, so that an inspector of another version can name the cause. */
    return connect_to_inspector(session, request) &&
           session_send(session, MESSAGE_HELLO, &(uint32_t){PROTOCOL_VERSION}, sizeof(uint32_t)) &&
           try_flush(session) && wait_for_socket(session, POLLIN, deadline_after(SOCKET_TIMEOUT)) &&
           kernel(read, session->socket, &session->parameters, sizeof session->parameters) ==
               sizeof session->parameters &&
           session_send_totals(session);
}

void session_close(struct session *session, int32_t error) {
    session_send(session, MESSAGE_GOODBYE, &error, sizeof error);
    flush_buffer(session);
}

bool session_send_totals(struct session *session) {
    struct totals totals;
    statistics_collect_totals(&totals);
    return session_send(session, MESSAGE_TOTALS, &totals, sizeof totals);
}

bool session_send_sample(struct session *session) {
    return session_send(session, MESSAGE_THREAD, &session->sample,
                        get_thread_sample_size(&session->sample));
}

/* With no events requested, only a hang-up ends the wait early. */
bool session_sleep_until(struct session *session, nanos deadline) {
    wait_for_socket(session, 0, deadline);
    return !session->has_failed;
}

bool session_wait_for_next_sample(struct session *session, nanos next, nanos end) {
    try_flush(session);
    nanos cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
    nanos work_time = cpu_time - (session->cpu_time_at_resume ?: cpu_time);
    session->has_failed |= !session_may_continue();
    session_sleep_until(session,
                        MIN(MAX(next, deadline_after(work_time * SLEEP_TO_WORK_RATIO)), end));
    session->cpu_time_at_resume = clock_read(CLOCK_THREAD_CPUTIME_ID);
    return !session->has_failed && time_until(end);
}

const struct thread *session_sample_carrier(struct session *session, struct carrier *carrier,
                                            nanos deadline) {
    struct sample_order request = {.sample = &session->sample.stack};
    if (!capture_request_sample(carrier, &request))
        return nullptr;
    for (nanos delay = 50 * MICROSECOND;
         !load_acquire(&request.thread) && load_relaxed(&carrier->current) &&
         time_until(deadline) && session_may_continue();
         delay = MIN(2 * delay, SESSION_POLL_INTERVAL))
        clock_sleep(delay);
    capture_cancel_request(carrier, &request);
    return request.thread;
}
