/* pool.h: a fixed set of worker threads behind one queue, as in a classic application server. */
#pragma once

#include <stddef.h>

void pool_start(int workers);

/* Has a worker copy the request into the response, and waits until it has. */
void pool_echo(const char *request, char *response, size_t size);
