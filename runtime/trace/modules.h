/* modules.h: the loaded objects, read from the loader's list for debuggers. It needs no /proc. */
#pragma once

#include "runtime/trace/message_sink.h"

#include <link.h>

/* The list has no name for the program itself, so `program` is its path. */
void modules_start(const struct r_debug *loader, const char *program);

/* Call it before sending an address in the program's code. False if `sink` dropped a message. */
bool modules_send_if_changed(struct message_sink *sink);
