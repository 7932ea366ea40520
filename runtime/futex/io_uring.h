/*
 * io_uring.h: io_uring's futex requests (Linux 6.7) use the kernel's wait queues, in which parked
 * threads are not. So the runtime falls back before one is submitted.
 */
#pragma once

#include "runtime/sched/call.h"

constexpr char IO_URING_FUTEX_REASON[] = "the program may use futexes through io_uring";

/* False for any call but io_uring_enter. */
bool io_uring_call_may_submit(const struct call *call, bool (*matches)(uint8_t opcode));
/* For io_uring_setup and io_uring_enter; false for any other call. */
bool io_uring_call_may_use_futexes(const struct call *call);
/* After io_uring_setup has returned `result`. */
void io_uring_note_setup(const struct call *call, long result);

/* At activation. A request that is still in its queue may be waiting in the kernel. */
bool io_uring_has_used_futexes(void);
