/* advice.h: what a user can do about a pin. */
#pragma once

#include "runtime/trace/protocol.h"

const char *get_pin_advice(const struct thread_record *pin);
