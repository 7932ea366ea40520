/* sys_poll.c: poll and ppoll. */
#include "runtime/io/internal_fd.h"
#include "runtime/io/multiplex.h"
#include "runtime/io/syscalls.h"

#include <poll.h>

/*
 * The poller has asked the socket what poll would ask it, at an instant within this call. If
 * another thread has since closed or drained it, the kernel gets to answer anew.
 */
static long answer_from_poller_event(const struct multiplex *plan) {
    const struct file_ref *waiter = plan->call->self->io.waiters;
    const struct descriptor *descriptor = file_ref_peek_descriptor(waiter);
    struct pollfd *entry = (struct pollfd *)plan->call->arg[0];
    short found = (short)(load_relaxed(&waiter->seen) & (waiter->events | POLLERR | POLLHUP));
    bool undisturbed =
        descriptor_was_drained_at(descriptor, waiter->edges) && !file_ref_has_moved(waiter);
    return found && undisturbed && copy_out(&entry->revents, &found);
}

static bool prepare_poll(struct multiplex *plan) {
    constexpr int POLLABLE = 0x27c7;
    const struct pollfd *entries = (const struct pollfd *)plan->call->arg[0];
    size_t length = (unsigned)plan->call->arg[1];
    struct thread_io *io = &plan->call->self->io;
    if (length > descriptors_get_end() + (1U << 16))
        return false; /* surely past the limit, and no reason to allocate */
    io->waiters = length <= MAX_FILES_PER_CALL
                      ? io->files
                      : thread_get_scratch(plan->call->self, length * sizeof *io->waiters);
    if (!io->waiters)
        return false;
    plan->all_drained = length;
    for (size_t i = 0; i < length; i++) {
        struct pollfd entry;
        if (!copy_in(&entry, &entries[i]) ||
            (entry.fd >= 0 && !multiplex_add_waiter(plan, entry.fd, entry.events & POLLABLE)))
            return false;
    }
    if (length == 1 && io->waiter_count && plan->all_drained &&
        is_socket_kind(file_ref_peek_descriptor(io->waiters)->kind)) {
        io->waiters->sees_from = clock_now();
        plan->answer_from_event = answer_from_poller_event;
    }
    return true;
}

/* The first entry at or after `from` that names an internal descriptor, or nullptr. */
static struct pollfd *find_internal_entry(const struct call *call, struct pollfd *from) {
    const struct pollfd *end = (const struct pollfd *)call->arg[0] + (unsigned)call->arg[1];
    for (long fd; from < end && (fd = machine_load_word((uint32_t *)&from->fd)) >= 0; from++)
        if (unlikely(is_internal_fd((int)fd)))
            return from;
    return nullptr;
}

/* A number that is not open counts as ready, so the call does not wait. */
COLD static long report_as_closed(const struct call *call, struct pollfd *internal_entry) {
    struct timespec storage;
    long words[7];
    call_replace_timeout(call, 0, words, &storage);
    words[4] = 0; /* no signal mask */
    long ready = kernel_call_words(words);
    if (ready < 0 && ready != -EINTR)
        return ready;
    for (ready = MAX(ready, 0); internal_entry;
         internal_entry = find_internal_entry(call, internal_entry + 1)) {
        ready += !internal_entry->revents;
        internal_entry->revents = POLLNVAL;
    }
    return ready;
}

long sys_poll(struct call *call) {
    struct pollfd *internal_entry = find_internal_entry(call, (struct pollfd *)call->arg[0]);
    if (unlikely(internal_entry) && !multiplex_is_resumed(call))
        return report_as_closed(call, internal_entry);
    return multiplex(&(struct multiplex){.call = call, .prepare = prepare_poll});
}
