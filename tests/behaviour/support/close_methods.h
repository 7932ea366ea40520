// The ways in which a descriptor number stops referring to its file.
#pragma once
#include "harness.h"

enum close_method { BY_CLOSE, BY_CLOSE_RANGE, BY_DUP2, BY_DUP3, CLOSE_METHOD_COUNT };

static const char *const close_method_names[] = {"close", "close_range", "dup2", "dup3"};

// Whether the number refers to a file throughout, so that another thread may keep using it.
static inline bool is_atomic_replacement(enum close_method method) { return method >= BY_DUP2; }

// An atomic replacement moves `replacement_fd` to the number `fd`. Other methods ignore it.
static inline void close_by_method(enum close_method method, int fd, int replacement_fd) {
    if (method == BY_CLOSE)
        CHECK_EQ(close(fd), 0);
    else if (method == BY_CLOSE_RANGE)
        CHECK_EQ(close_range(fd, fd, 0), 0);
    else if (method == BY_DUP2)
        CHECK(dup2(replacement_fd, fd) == fd && !close(replacement_fd));
    else
        CHECK(dup3(replacement_fd, fd, O_CLOEXEC) == fd && !close(replacement_fd));
}
