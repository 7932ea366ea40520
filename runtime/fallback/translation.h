/*
 * translation.h: system calls after a fallback, when every thread is a kernel thread but some still
 * have virtual ids.
 *
 * It translates those ids, and serves the locks that hold them. All else goes back to its own
 * `syscall` instruction. A seccomp filter may be in force, so it makes no kind of call that the
 * program has not asked for, beyond futex. It has no carrier, and may be interrupted anywhere.
 */
#pragma once

#include "runtime/fallback/proc_translation.h"

/* Where libc holds real ids: puts one in a lock that was taken under a virtual id. */
void fallback_translate_owner(uint32_t *owner);

/* In place of a result: the call goes back to its `syscall` instruction. */
constexpr long CALL_PASS_THROUGH = RESTART_ALWAYS;

/* Runs the row's `after_fallback`, or else translates its path or thread id. call->self is nullptr.
 */
call_handler fallback_translate_call;

/* The table's `after_fallback` column. */
call_handler fallback_futex, fallback_exit, fallback_set_robust_list, fallback_gettid,
    fallback_set_tid_address, fallback_clock_gettime, fallback_translate_clock, fallback_getrusage,
    fallback_capabilities, fallback_fcntl, fallback_ioctl, fallback_mmap, fallback_mremap,
    fallback_shmat;
/* For a call that must not overtake the end of the fallback. See resumption.h. */
call_handler fallback_after_resumption;
