#include "preload/libc_check.h"

#include "preload/mutex_kind.h"
#include "runtime/base/kernel.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* The newest that tests/platforms/run covers. */
static const char NEWEST_TESTED_LIBC[] = "glibc 2.43";

/* A context switch changes only the thread pointer. */
static bool identifies_thread_by_pointer(void) {
    return pthread_self() == (pthread_t)machine_get_thread_pointer();
}

/* Carriers are interrupted with 33, and a thread that blocks 32 is taken to be exiting. */
static bool reserves_expected_signals(void) {
    sigset_t set = {};
    return !sigaddset(&set, 31) && sigaddset(&set, 32) && sigaddset(&set, 33) &&
           !sigaddset(&set, 34);
}

/* Returns the id that a robust shared mutex records, or 0 if its layout is not the known one. */
static uint32_t get_recorded_owner(void) {
    constexpr int EXPECTED_KIND = MUTEX_ROBUST | MUTEX_PROCESS_SHARED;
    pthread_mutexattr_t attributes;
    pthread_mutex_t mutex;
    if (pthread_mutexattr_init(&attributes) ||
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST) ||
        pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED) ||
        pthread_mutex_init(&mutex, &attributes) || pthread_mutex_trylock(&mutex))
        return 0;
    typeof(mutex.__data) locked = mutex.__data;
    pthread_mutex_unlock(&mutex);
    bool is_known =
        (locked.__kind & EXPECTED_KIND) == EXPECTED_KIND && locked.__owner == locked.__lock;
    return is_known ? locked.__lock : 0;
}

/* Locks must take the thread's id from one word of its control block, and accept a virtual one. */
static bool reads_id_from_control_block(void) {
    constexpr uint32_t VIRTUAL_ID = FUTEX_TID_MASK >> 2;
    uint32_t tid = kernel(gettid);
    if (get_recorded_owner() != tid)
        return false;
    /* The control block is about 2,300 bytes, and so far the id is in its first kilobyte. */
    uint32_t *words = (uint32_t *)machine_get_thread_pointer();
    for (volatile uint32_t *word = words; word < words + 1024 / sizeof *word; word++) {
        if (*word != tid)
            continue;
        *word = VIRTUAL_ID;
        uint32_t owner = get_recorded_owner();
        *word = tid;
        if (owner == VIRTUAL_ID)
            return true;
    }
    return false;
}

const char *check_untested_libc(void) {
    char version[32] = "";
    confstr(_CS_GNU_LIBC_VERSION, version, sizeof version);
    if (*version && strverscmp(version, NEWEST_TESTED_LIBC) <= 0)
        return nullptr;
    if (!identifies_thread_by_pointer() || !reads_id_from_control_block())
        return "this glibc is untested, and identifies threads in an unknown way";
    if (!reserves_expected_signals())
        return "this glibc is untested, and reserves other signals than 32 and 33";
    return nullptr;
}
