/* syscalls.h: this subsystem's handlers, by the file that has them. */
#pragma once

#include "runtime/sched/call.h"

/* sys_read_write.c */
call_handler sys_read, sys_write, sys_readv, sys_writev, sys_recvfrom, sys_sendto, sys_pread,
    sys_pwrite, sys_getrandom;

/* sys_splice.c */
call_handler sys_sendfile, sys_splice, sys_copy_file_range;

/* sys_message.c */
call_handler sys_recvmsg, sys_sendmsg, sys_recvmmsg, sys_sendmmsg;

/* sys_socket.c */
call_handler sys_socket, sys_socketpair, sys_accept, sys_connect, sys_shutdown, sys_setsockopt;

/* sys_poll.c, sys_select.c and sys_epoll.c */
call_handler sys_poll, sys_select, sys_epoll_create, sys_epoll_wait, sys_epoll_ctl;

/* sys_timed_wait.c */
call_handler sys_timed_wait, sys_io_getevents;

/* sys_descriptor.c */
call_handler sys_close, sys_close_range, sys_dup, sys_dup2, sys_fcntl, sys_ioctl,
    sys_create_descriptor, sys_may_create_descriptor, sys_pipe, sys_eventfd, sys_timerfd_create,
    sys_setrlimit;

/* sys_signal_fd.c */
call_handler sys_signalfd, sys_pidfd_open;
