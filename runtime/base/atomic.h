/*
 * atomic.h: every access to memory that another kernel thread may touch without a lock.
 *
 * The "ordered" operations and all read-modify-writes are sequentially consistent. Each passes
 * through before_atomic(), where test builds delay or reschedule the caller.
 */
#pragma once

#ifdef VTSHIM_INTERLEAVE
void before_atomic(void);
#else
#define before_atomic() ((void)0)
#endif

#define load_relaxed(at) (before_atomic(), __atomic_load_n(at, __ATOMIC_RELAXED))
#define load_acquire(at) (before_atomic(), __atomic_load_n(at, __ATOMIC_ACQUIRE))
#define load_seq_cst(at) (before_atomic(), __atomic_load_n(at, __ATOMIC_SEQ_CST))
#define store_relaxed(at, value) (before_atomic(), __atomic_store_n(at, value, __ATOMIC_RELAXED))
#define store_release(at, value) (before_atomic(), __atomic_store_n(at, value, __ATOMIC_RELEASE))
#define store_seq_cst(at, value) (before_atomic(), __atomic_store_n(at, value, __ATOMIC_SEQ_CST))
#define exchange(at, value) (before_atomic(), __atomic_exchange_n(at, value, __ATOMIC_SEQ_CST))
#define fetch_add(at, value) (before_atomic(), __atomic_fetch_add(at, value, __ATOMIC_SEQ_CST))
#define fetch_or(at, bits) (before_atomic(), __atomic_fetch_or(at, bits, __ATOMIC_SEQ_CST))
#define fetch_and(at, bits) (before_atomic(), __atomic_fetch_and(at, bits, __ATOMIC_SEQ_CST))

#define compare_exchange(at, expected, desired)                                       \
    ({                                                                                \
        typeof(*(at)) expected_ = (expected);                                         \
        before_atomic();                                                              \
        __atomic_compare_exchange_n(at, &expected_, desired, false, __ATOMIC_SEQ_CST, \
                                    __ATOMIC_SEQ_CST);                                \
    })

/* For a counter with one writer at a time and readers anywhere. */
#define add_single_writer(at, amount) __atomic_store_n(at, *(at) + (amount), __ATOMIC_RELAXED)
