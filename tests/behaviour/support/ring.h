// An io_uring that takes one request at a time.
#pragma once
#include "harness.h"
#include <linux/io_uring.h>

struct ring {
    int fd;
    struct io_uring_params params;
    char *queues;
    struct io_uring_sqe *entry;
};

static inline void *map_ring_page(int fd, off_t offset) {
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
    CHECK(page != MAP_FAILED);
    return page;
}

// A ring of one entry, whose index array may therefore stay zero.
static inline struct ring make_ring(void) {
    struct ring ring = {.params.flags = IORING_SETUP_SINGLE_ISSUER};
    ring.fd = syscall(SYS_io_uring_setup, 1, &ring.params);
    if (ring.fd < 0)
        SKIP("no io_uring");
    ring.queues = map_ring_page(ring.fd, IORING_OFF_SQ_RING);
    ring.entry = map_ring_page(ring.fd, IORING_OFF_SQES);
    return ring;
}

static inline void submit_request(struct ring *ring, struct io_uring_sqe request) {
    *ring->entry = request;
    ADD(*(unsigned *)(ring->queues + ring->params.sq_off.tail), 1);
    CHECK_EQ(syscall(SYS_io_uring_enter, ring->fd, 1, 0, 0, NULL, 0), 1);
}

static inline int wait_for_completion(struct ring *ring) {
    struct io_uring_cqe *completions =
        (struct io_uring_cqe *)(ring->queues + ring->params.cq_off.cqes);
    unsigned *head = (unsigned *)(ring->queues + ring->params.cq_off.head);
    CHECK_EQ(syscall(SYS_io_uring_enter, ring->fd, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0), 0);
    int result = completions[*head % ring->params.cq_entries].res;
    ADD(*head, 1);
    return result;
}
