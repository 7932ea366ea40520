/*
 * syscall_filter.h: whether an inherited seccomp filter allows the calls that parking adds to the
 * program's own. A refusal can carry any error, so it cannot be told from a later result.
 */
#pragma once

#include "runtime/base/common.h"

enum call_group : uint8_t {
    CALLS_FOR_WAITING, /* poll, fcntl and FIONREAD */
    CALLS_FOR_SOCKETS,
    CALLS_WITH_RWF_NOWAIT,
    CALL_GROUP_COUNT
};

/* Each group is probed at its first use, since a filter may kill for a call that is never needed.
 */
bool filter_allows(enum call_group group);
