/* sockets.h: calls of the program's on one socket number, made as dispatch makes them. */
#pragma once

#include "runtime/io/syscalls.h"
#include "runtime/io/transfer.h"
#include "tests/model/mock_files.h"
#include "tests/model/scenario.h"

extern int socket_fd;

struct file *open_socket(void);
void close_socket(void);

/* The byte, or an error. */
long read_byte(struct thread *self);
/* `blocks_in_kernel` takes the way of a bound thread. */
long write_bytes(struct thread *self, long byte_count, bool blocks_in_kernel);
