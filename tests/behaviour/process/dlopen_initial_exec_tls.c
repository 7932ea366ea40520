// dlopen of a library with initial-exec TLS initialises it for threads that already exist and for
// later ones, and each has its own copy.
//
// flags: -ldl
#ifdef BUILD_LIBRARY
static __thread long value __attribute__((tls_model("initial-exec"))) = 4242;
long *get_value_address(void) { return &value; }
#else
#include "harness.h"
#include <dlfcn.h>

enum { THREAD_COUNT = 64 };
static long *(*get_value_address)(void);
static sem_t loaded;

static void check_tls_value(int i) {
    announce_blocking();
    sem_wait(&loaded);
    CHECK_EQ(*get_value_address(), 4242);
    *get_value_address() = i;
    for (int round = 0; round < 10; round++) {
        sleep_ms(1);
        CHECK_EQ(*get_value_address(), i);
    }
}

int main(int argc, char **argv) {
    char path[4096];
    snprintf(path, sizeof path, "%s.so", argv[0]);
    sem_init(&loaded, 0, 0);
    thread_group early_threads = start_threads(THREAD_COUNT, check_tls_value);
    wait_until_blocked(THREAD_COUNT);
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library, "%s", dlerror());
    CHECK((get_value_address = dlsym(library, "get_value_address")));
    for (int i = 0; i < 2 * THREAD_COUNT; i++)
        sem_post(&loaded);
    join_threads(early_threads);
    join_threads(start_threads(THREAD_COUNT, check_tls_value));
    CHECK_EQ(*get_value_address(), 4242);
}
#endif
