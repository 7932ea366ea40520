// Robust and priority-inheritance mutexes in shared memory work however the program reaches libc's
// functions: the kernel recovers one when its owner's process is killed, and queues a waiter of
// another process. A first thread that is started the same way is a thread like any other.
//
// may print: uses both dlmopen and shared memory
#include <pthread.h>

typedef int lock_function(pthread_mutex_t *);
struct functions {
    lock_function *lock, *unlock;
    typeof(pthread_create) *create;
};

#ifdef BUILD_LIBRARY
const struct functions library_functions = {pthread_mutex_lock, pthread_mutex_unlock,
                                            pthread_create};
#else
#include "harness.h"
#include <dlfcn.h>
#include <linux/futex.h>

lock_function lock_by_old_name, unlock_by_old_name;
__asm__(".symver lock_by_old_name, __pthread_mutex_lock@GLIBC_2.2.5");
__asm__(".symver unlock_by_old_name, __pthread_mutex_unlock@GLIBC_2.2.5");

enum lookup { DEEPBIND, DLSYM, DLVSYM, OLD_NAME, DLMOPEN, LOOKUP_COUNT };
static enum lookup lookup;
static char library_path[4096];
static struct functions functions;
static struct {
    pthread_mutex_t robust, inheriting;
    int is_locked;
} *shared;

static struct functions find_functions(void) {
    if (lookup == OLD_NAME)
        return (struct functions){lock_by_old_name, unlock_by_old_name, pthread_create};
    void *handle = lookup == DEEPBIND  ? dlopen(library_path, RTLD_NOW | RTLD_DEEPBIND)
                   : lookup == DLMOPEN ? dlmopen(LM_ID_NEWLM, library_path, RTLD_NOW)
                                       : dlopen("libc.so.6", RTLD_NOW);
    CHECK(handle, "%s", dlerror());
    if (lookup == DLSYM)
        return (struct functions){dlsym(handle, "pthread_mutex_lock"),
                                  dlsym(handle, "pthread_mutex_unlock"),
                                  dlsym(handle, "pthread_create")};
    if (lookup == DLVSYM)
        return (struct functions){dlvsym(RTLD_DEFAULT, "pthread_mutex_lock", "GLIBC_2.2.5"),
                                  dlvsym(RTLD_DEFAULT, "pthread_mutex_unlock", "GLIBC_2.2.5"),
                                  dlvsym(RTLD_DEFAULT, "pthread_create", "GLIBC_2.2.5")};
    struct functions found = *(struct functions *)dlsym(handle, "library_functions");
    found.create = lookup == DLMOPEN ? pthread_create : found.create;
    return found;
}

static void *hold_locks(void *argument) {
    CHECK(!is_parking_expected() || lookup == DLMOPEN || gettid() >= 1 << 22, "a kernel thread");
    CHECK(!functions.lock(&shared->robust) && !functions.lock(&shared->inheriting));
    STORE(shared->is_locked, 1);
    WAIT_UNTIL(LOAD(shared->inheriting.__data.__lock) & FUTEX_WAITERS);
    CHECK_EQ(functions.unlock(&shared->inheriting), 0);
    for (;;)
        pause();
}

static void run_owner(void) {
    pthread_t thread;
    functions = find_functions();
    CHECK(!functions.create(&thread, NULL, hold_locks, NULL) && !pthread_join(thread, NULL));
}

int main(int argc, char **argv) {
    pthread_mutexattr_t attributes;
    snprintf(library_path, sizeof library_path, "%s.so", argv[0]);
    for (lookup = 0; lookup < LOOKUP_COUNT; lookup++) {
        shared = map_shared_memory(sizeof *shared);
        CHECK(!pthread_mutexattr_init(&attributes) &&
              !pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED) &&
              !pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT) &&
              !pthread_mutex_init(&shared->inheriting, &attributes));
        CHECK(!pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_NONE) &&
              !pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST) &&
              !pthread_mutex_init(&shared->robust, &attributes));
        pid_t owner = start_child(run_owner);
        WAIT_UNTIL(LOAD(shared->is_locked), "lookup %d", lookup);
        struct timespec deadline = get_deadline(CLOCK_REALTIME, HANG_TIMEOUT_MS * 1000L);
        CHECK(!pthread_mutex_timedlock(&shared->inheriting, &deadline), "lookup %d", lookup);
        CHECK(!kill(owner, SIGKILL) && reap_child(owner) == 128 + SIGKILL);
        CHECK(pthread_mutex_trylock(&shared->robust) == EOWNERDEAD, "lookup %d", lookup);
    }
}
#endif
