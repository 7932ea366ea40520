/*
 * fd_lifetime.h: what happens when the program gains or loses a descriptor number.
 *
 * On Linux a call in progress keeps its file open, and goes on. So before a number is closed, its
 * references move to a hidden duplicate, which the last of them closes. Until the close has ended,
 * the number takes no new reference and caches nothing.
 *
 * A duplicate moves again when the program's numbers come near it. Where the hard limit leaves it
 * no room, the runtime falls back, and the kernel holds the file.
 */
#pragma once

#include "runtime/io/file_ref.h"

/* For a number that a call has just returned. `fd` may be an error. */
void descriptor_created(long fd, enum descriptor_kind kind);
/* The same, for a new open file that nobody else has, and that has no timeouts. */
struct descriptor *descriptor_created_private(long fd, enum descriptor_kind kind, bool nonblocking);
/* The same, for a thread's file in /proc. */
void descriptor_created_for_thread(long fd, enum descriptor_kind kind, int thread_id);
/* After a dup: copies what no query would find, a thread file's kind and the pin reason. */
void descriptor_copy_history(long fd, long source);

/* What becomes of a reference whose duplicate finds no room. */
enum overflow_policy : uint8_t { OVERFLOW_REFUSE, OVERFLOW_REVOKE /* its call fails with EBADF */ };

/*
 * Around a call that closes or replaces a number; the second must follow in any case. If the first
 * is false, it has refused, and the call must not be made.
 */
[[nodiscard]] bool descriptor_begin_close(struct descriptor *descriptor, int fd,
                                          enum overflow_policy policy);
void descriptor_end_close(struct descriptor *descriptor);

/* The same for the numbers from `first` to `last`. Meanwhile no number takes a new reference. */
[[nodiscard]] bool descriptors_begin_close(unsigned first, unsigned last,
                                           enum overflow_policy policy);
void descriptors_end_close(void);

/* Moves a hidden duplicate off this number, if there is one. False if there is no room. */
[[nodiscard]] bool fd_vacate_duplicate(int fd);

/* Whether such a request can close, share or reconfigure a descriptor with no system call. */
bool io_uring_opcode_may_change_descriptor(uint8_t opcode);

/* After an EMFILE: frees the internal descriptors. False if that is useless or too costly. */
bool fallback_request_for_descriptors(struct thread *self);

/* Gives one reference that is not armed a hidden duplicate, if there is room for one. */
void file_ref_move_to_duplicate(struct file_ref *ref);
