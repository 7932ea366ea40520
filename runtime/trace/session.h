/*
 * session.h: the connection over which one sender task answers one request.
 *
 * The task leaves the program's descriptor table before it opens its socket, so it uses none of the
 * program's numbers. No kick reaches it, so each wait here also answers the monitor's broadcasts.
 */
#pragma once

#include "runtime/trace/message_sink.h"

constexpr size_t SESSION_BUFFER_SIZE = 2 << 20; /* absorbs the inspector's symbol lookups */
/* The longest wait between two calls of session_may_continue, which a setuid or a fallback needs.
 */
constexpr nanos SESSION_POLL_INTERVAL = 10 * MILLISECOND;

/* It is mapped for one request, so a process that was inspected retains no memory. */
struct session {
    struct message_sink sink;
    struct request_parameters parameters;
    int socket;
    bool has_failed;          /* the inspector has gone, or a fallback needs this task to end */
    nanos cpu_time_at_resume; /* the task's own, when it last stopped waiting */
    struct thread_sample sample;
    struct thread_statistics thread_statistics;
    size_t sent_size, buffered_size;
    char buffer[SESSION_BUFFER_SIZE];
};

/* Zeroed memory that a forked child does not inherit, or nullptr. Release it with munmap. */
[[nodiscard]] void *session_map_memory(size_t size);

/*
 * Connects, reads the parameters and sends the totals. False unless the peer is root or the
 * process's own user.
 */
[[nodiscard]] bool session_open(struct session *session, uint64_t request);
/* Sends MESSAGE_GOODBYE with `error`, and what is still buffered. Sends nothing after a failure. */
void session_close(struct session *session, int32_t error);

static inline bool session_send(struct session *session, enum message_type type, const void *body,
                                size_t size) {
    return session->sink.send(&session->sink, type, body, size);
}
bool session_send_totals(struct session *session);
bool session_send_sample(struct session *session);

/* Answers a broadcast. False if a fallback has begun. */
bool session_may_continue(void);

/* False if the session has failed. */
bool session_sleep_until(struct session *session, nanos deadline);

/*
 * For sampling loops. Sleeps until `next`, or longer if the task would otherwise use over 1% of a
 * CPU, but not beyond `end`. False once `end` has passed or the session has failed.
 */
[[nodiscard]] bool session_wait_for_next_sample(struct session *session, nanos next, nanos end);

/*
 * Has `carrier` copy its thread's stack to session->sample. Returns that thread, or nullptr if the
 * carrier has none left or `deadline` passes.
 */
const struct thread *session_sample_carrier(struct session *session, struct carrier *carrier,
                                            nanos deadline);
