/* control_message.h: reads the control data of a message header in the program's memory. */
#pragma once

#include "runtime/base/kernel.h"

#include <sys/socket.h>

/* Calls `visit` for each descriptor in SCM_RIGHTS. Stops, and returns false, when `visit` does. */
static inline bool visit_passed_descriptors(const struct msghdr *message, bool (*visit)(int fd)) {
    struct cmsghdr header;
    char *control = message->msg_control;
    for (size_t at = 0;
         at + sizeof header <= message->msg_controllen && copy_in(&header, control + at) &&
         header.cmsg_len >= sizeof header && header.cmsg_len <= message->msg_controllen - at;
         at += CMSG_ALIGN(header.cmsg_len)) {
        if (header.cmsg_level != SOL_SOCKET || header.cmsg_type != SCM_RIGHTS)
            continue;
        int fd;
        for (size_t k = sizeof header; k + sizeof fd <= header.cmsg_len; k += sizeof fd)
            if (copy_in(&fd, control + at + k) && !visit(fd))
                return false;
    }
    return true;
}
