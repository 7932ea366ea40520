/*
 * locks.c: locks whose owner the kernel must recognize.
 *
 * The kernel reads the owner of a robust or priority-inheritance mutex, when a process is killed or
 * another one waits, and it knows no virtual id. So a thread that uses one in shared memory is
 * bound, and during each such call glibc finds its kernel id in the control block. A system call
 * could not do this, because a free mutex is locked without one. Other shared locks need nothing:
 * they only compare ids, which are unique.
 *
 * These hooks also translate the owners of locks that were held when an unpatched libc was given
 * kernel ids by a fallback.
 */
#include "preload/hooks/next.h"
#include "preload/mutex_kind.h"
#include "runtime/base/platform.h"
#include "runtime/fallback/thread_ids.h"
#include "runtime/fallback/translation.h"
#include "runtime/futex/syscalls.h"
#include "runtime/memory/shared_memory.h"
#include "runtime/process/lifecycle.h"

static inline bool is_owner_read_by_kernel(int kind) {
    return kind & MUTEX_PROCESS_SHARED && kind & (MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY);
}

static inline bool mutex_needs_translation(const pthread_mutex_t *mutex) {
    int kind = load_relaxed(&mutex->__data.__kind);
    return unlikely(kind) && (is_owner_read_by_kernel(kind) || libc_holds_real_ids());
}

static inline bool rwlock_needs_translation([[maybe_unused]] const pthread_rwlock_t *lock) {
    return libc_holds_real_ids();
}

static bool libc_holds_virtual_ids(void) {
    return runtime_mode != MODE_INACTIVE && !libc_holds_real_ids();
}

struct saved_id {
    uint32_t *word; /* nullptr if the id has not been replaced */
    uint32_t id;
};

static struct saved_id install_real_id(void) {
    long real_id =
        trampoline_syscall((long[7]){SYS_futex, (long)&futex_real_id_token, FUTEX_GET_REAL_ID});
    uint32_t *word = real_id > 0 ? get_tid_word() : nullptr;
    return (struct saved_id){word, word ? exchange(word, real_id) : 0};
}

static void restore_id(void *argument) {
    const struct saved_id *saved = argument;
    if (saved->word && libc_holds_virtual_ids())
        store_release(saved->word, saved->id);
}

static struct saved_id mutex_translate_ids(pthread_mutex_t *mutex) {
    int kind = load_relaxed(&mutex->__data.__kind);
    if (libc_holds_real_ids()) {
        fallback_translate_owner((uint32_t *)&mutex->__data.__owner);
        if (kind & (MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY))
            fallback_translate_owner((uint32_t *)&mutex->__data.__lock);
    }
    /* glibc marks every robust mutex as process-shared. */
    bool needs_real_id =
        libc_holds_virtual_ids() && is_owner_read_by_kernel(kind) && is_shared_memory(mutex);
    return needs_real_id ? install_real_id() : (struct saved_id){};
}

static struct saved_id rwlock_translate_ids(pthread_rwlock_t *lock) {
    if (libc_holds_real_ids())
        fallback_translate_owner((uint32_t *)&lock->__data.__cur_writer);
    return (struct saved_id){};
}

/* The rare path is a function of its own, so that the common one is a test and a jump. */
#define OWNER_HOOK(function, field, kind, parameters, arguments)               \
    COLD static int translate_and_call_##field parameters {                    \
        struct saved_id saved = kind##_translate_ids(lock);                    \
        int result;                                                            \
        pthread_cleanup_push(restore_id, &saved);                              \
        result = NEXT(field) arguments;                                        \
        pthread_cleanup_pop(true);                                             \
        return result;                                                         \
    }                                                                          \
    HOOK int function parameters {                                             \
        if (kind##_needs_translation(lock) || unlikely(!next_functions.field)) \
            return translate_and_call_##field arguments;                       \
        return next_functions.field arguments;                                 \
    }

#define DEADLINE const struct timespec *deadline
#define PLAIN(name, kind) OWNER_HOOK(name, name, kind, (pthread_##kind##_t * lock), (lock))
#define TIMED(name, kind) \
    OWNER_HOOK(name, name, kind, (pthread_##kind##_t * lock, DEADLINE), (lock, deadline))
#define CLOCKED(name, kind)                                                              \
    OWNER_HOOK(name, name, kind, (pthread_##kind##_t * lock, clockid_t clock, DEADLINE), \
               (lock, clock, deadline))

PLAIN(pthread_mutex_lock, mutex)
PLAIN(pthread_mutex_trylock, mutex)
PLAIN(pthread_mutex_unlock, mutex)
PLAIN(pthread_mutex_consistent, mutex)
TIMED(pthread_mutex_timedlock, mutex)
CLOCKED(pthread_mutex_clocklock, mutex)

/* Older names of the same functions. */
PLAIN(__pthread_mutex_lock, mutex)
PLAIN(__pthread_mutex_trylock, mutex)
PLAIN(__pthread_mutex_unlock, mutex)
OWNER_HOOK(versioned_mutex_consistent, old_mutex_consistent, mutex, (pthread_mutex_t * lock),
           (lock))
EXPORT_AS(versioned_mutex_consistent, "pthread_mutex_consistent_np@GLIBC_2.4")

/* A reader compares its id with the writer's, to detect a deadlock, and so does any unlock. */
PLAIN(pthread_rwlock_rdlock, rwlock)
PLAIN(pthread_rwlock_wrlock, rwlock)
PLAIN(pthread_rwlock_trywrlock, rwlock)
PLAIN(pthread_rwlock_unlock, rwlock)
TIMED(pthread_rwlock_timedrdlock, rwlock)
TIMED(pthread_rwlock_timedwrlock, rwlock)
CLOCKED(pthread_rwlock_clockrdlock, rwlock)
CLOCKED(pthread_rwlock_clockwrlock, rwlock)

/* These unlock and lock again inside libc. */
#define WAIT pthread_cond_t *condition, pthread_mutex_t *lock
#define VERSIONED_WAITS(prefix, version)                                                    \
    OWNER_HOOK(versioned_##prefix##_wait, prefix##_wait, mutex, (WAIT), (condition, lock))  \
    OWNER_HOOK(versioned_##prefix##_timedwait, prefix##_timedwait, mutex, (WAIT, DEADLINE), \
               (condition, lock, deadline))                                                 \
    EXPORT_AS(versioned_##prefix##_wait, "pthread_cond_wait" version)                       \
    EXPORT_AS(versioned_##prefix##_timedwait, "pthread_cond_timedwait" version)

VERSIONED_WAITS(old_cond, "@GLIBC_2.2.5")
VERSIONED_WAITS(cond, "@@GLIBC_2.3.2")
OWNER_HOOK(pthread_cond_clockwait, pthread_cond_clockwait, mutex, (WAIT, clockid_t clock, DEADLINE),
           (condition, lock, clock, deadline))
