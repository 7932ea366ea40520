/*
 * id_lease.h: keeps virtual thread ids unique among processes.
 *
 * A lease is an open file description lock on one byte for each block of ids, taken through the
 * runtime's timerfd. Every timerfd, eventfd and epoll set of a kernel has the same anonymous inode.
 * So these locks conflict among all processes, whatever their users, roots and namespaces, and they
 * need no path and no further descriptor. The kernel drops them with the description: at exit, at
 * exec, and when the runtime becomes inactive. A forked child closes its copy.
 */
#pragma once

/* The scheduler's callback. Leases a block, `preferred` if it is free. Returns its index, or -1. */
[[nodiscard]] int id_lease_acquire(int preferred);

/* False if this kernel's locks would not exclude another process. Needs one lease. */
[[nodiscard]] bool id_lease_is_exclusive(void);

/* For a fallback, which closes the descriptor: keeps the leases until exit or exec. */
void id_lease_detach(void);
