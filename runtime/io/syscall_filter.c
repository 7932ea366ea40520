#include "runtime/io/syscall_filter.h"

#include "runtime/base/kernel.h"
#include "runtime/io/internal_fd.h"

#include <asm/ioctls.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum verdict : uint8_t { VERDICT_UNKNOWN, VERDICT_ALLOWED, VERDICT_REFUSED };

static PER_ACTIVATION enum verdict verdicts[CALL_GROUP_COUNT];

/* None of these has an effect on an epoll descriptor. */
static const struct probe {
    enum call_group group;
    short number;
    short arguments[5]; /* after the descriptor */
} probes[] = {
    {CALLS_FOR_WAITING, SYS_fcntl, {F_GETFL}},
    {CALLS_FOR_WAITING, SYS_fcntl, {F_SETFL}},
    {CALLS_FOR_WAITING, SYS_ioctl, {FIONREAD}},
    {CALLS_FOR_SOCKETS, SYS_getsockopt, {SOL_SOCKET, SO_RCVTIMEO}},
    {CALLS_FOR_SOCKETS, SYS_recvfrom, {0, 0, MSG_DONTWAIT}},
    {CALLS_FOR_SOCKETS, SYS_sendto, {0, 0, MSG_DONTWAIT}},
    {CALLS_FOR_SOCKETS, SYS_recvmsg, {0, MSG_DONTWAIT}},
    {CALLS_FOR_SOCKETS, SYS_sendmsg, {0, MSG_DONTWAIT}},
    {CALLS_WITH_RWF_NOWAIT, SYS_preadv2, {0, 0, -1, 0, RWF_NOWAIT}},
    {CALLS_WITH_RWF_NOWAIT, SYS_pwritev2, {0, 0, -1, 0, RWF_NOWAIT}},
};

/* The kernel tells an open descriptor from a closed one, where a filter gives both one result. */
static bool reaches_kernel(const struct probe *probe) {
    long words[7] = {probe->number, -1};
    for (int i = 0; i < 5; i++)
        words[2 + i] = probe->arguments[i];
    long result_if_closed = kernel_call_words(words);
    words[1] = internal_fd_acquire(INTERNAL_EPOLL);
    long result_if_open = kernel_call_words(words);
    internal_fd_release();
    return result_if_open != result_if_closed;
}

COLD static enum verdict probe_group(enum call_group group) {
    bool allowed = group != CALLS_FOR_WAITING || !kernel(poll, nullptr, 0, 0);
    for (size_t i = 0; i < ARRAY_LENGTH(probes) && allowed; i++)
        allowed = probes[i].group != group || reaches_kernel(&probes[i]);
    enum verdict verdict = allowed ? VERDICT_ALLOWED : VERDICT_REFUSED;
    store_relaxed(&verdicts[group], verdict);
    return verdict;
}

bool filter_allows(enum call_group group) {
    return (load_relaxed(&verdicts[group]) ?: probe_group(group)) == VERDICT_ALLOWED;
}
