/*
 * internal_fd.h: the runtime's descriptors, kept out of the program's way.
 *
 * They sit at the end of the kernel's table, which is at least 1,024 long, and move on when the
 * program's come near. They must not extend it further: select reads as far as the table goes,
 * whatever the size of its sets, and children inherit the size. At the soft limit they move above
 * it, if the hard one leaves room.
 *
 * So a user holds a number only for one system call, and publishes which, and the mover waits
 * until nobody holds the old one.
 */
#pragma once

#include "runtime/sched/slot.h"

enum internal_fd : uint16_t {
    INTERNAL_EPOLL,
    INTERNAL_WAKE_UP,
    INTERNAL_CLOCK,
    INTERNAL_INSPECTOR,
    INTERNAL_FD_COUNT
};

/* Further pollers take the values from INTERNAL_FD_COUNT on, without gaps. */
constexpr unsigned MAX_ADDED_INTERNAL_FDS = MAX_GROUPS * (2 + DEFAULT_GROUP_SIZE);

/* The program's highest number so far, but for any that it chose far beyond ours. */
unsigned internal_fds_get_frontier(void);
/* Whether a poller's descriptors would fit at the end of the table, clear of the program's. */
bool internal_fds_have_room(void);

/* Runs `open_descriptors` with the limit on descriptors raised. Only while there is one kernel
 * thread. */
bool internal_fds_open(bool (*open_descriptors)(void));
/* Within that, or if there is room: moves a new descriptor up, as `which`. `fd` may be an error. */
bool internal_fd_adopt(enum internal_fd which, long fd);
/* The second closes the duplicates below. */
void internal_fds_close(void);
void internal_fds_close_duplicates(void);

/* The number is -1 if there is no such descriptor. */
int internal_fd_acquire(enum internal_fd which);
/* For a system call that takes two. */
int internal_fd_acquire_second(enum internal_fd which);
void internal_fd_release(void); /* both */

/* These cover the duplicates below too. */
bool is_internal_fd(long fd);
unsigned internal_fd_find(unsigned first, unsigned end); /* the lowest, or else `end` */

/* After an EMFILE: how many of ours take room in the table, or 0 if it is not full. */
unsigned internal_fds_count_below_limit(bool duplicates_only);

/* Frees this number for the program. False if there is nowhere to go. */
bool internal_fd_vacate(int fd);
/* After the program has been given this number. */
void internal_fds_keep_clear_of(long fd);
constexpr int INTERNAL_FD_MARGIN = 16; /* for threads that open descriptors while ours move */

/* Keeps ours where they are, and the limit on descriptors, which we raise for an instant to move.
 */
void internal_fds_lock(void);
void internal_fds_unlock(void);

enum placement : uint8_t {
    PLACE_CLEAR_OF_PROGRAM,
    PLACE_ANYWHERE /* if there is no room for that */
};

/* A close-on-exec duplicate, or -EMFILE or -EBADF. */
[[nodiscard]] long internal_fd_duplicate(int fd, enum placement placement);
void internal_fd_close(int fd);
bool internal_fds_have_duplicates(void);
