// Preloaded after vtshim, it makes glibc look like a future release. FUTURE_LIBC_CHANGE selects an
// incompatible change: "owner" or "signals".
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CALL_NEXT(name, ...) ((typeof(name) *)dlsym(RTLD_NEXT, #name))(__VA_ARGS__)

static bool has_change(const char *name) {
    return !strcmp(getenv("FUTURE_LIBC_CHANGE") ?: "", name);
}

size_t confstr(int name, char *buffer, size_t size) {
    return name == _CS_GNU_LIBC_VERSION ? (size_t)snprintf(buffer, size, "glibc 2.100") + 1
                                        : CALL_NEXT(confstr, name, buffer, size);
}

int pthread_mutex_trylock(pthread_mutex_t *mutex) {
    int error = CALL_NEXT(pthread_mutex_trylock, mutex);
    if (!error && has_change("owner"))
        mutex->__data.__owner = mutex->__data.__lock = getpid();
    return error;
}

int sigaddset(sigset_t *set, int number) {
    return number == 34 && has_change("signals") ? -1 : CALL_NEXT(sigaddset, set, number);
}
