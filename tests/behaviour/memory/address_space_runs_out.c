// Under RLIMIT_AS most of the address space goes to stacks; then pthread_create fails with EAGAIN.
// The threads that exist keep working, and their address space can be reused. Reading /proc needs
// none.
#include "harness.h"

enum { LIMIT_MB = 1024, STACK_MB = 4, MAX_THREADS = LIMIT_MB / STACK_MB };
static sem_t release;

static void *wait_for_release(void *arg) {
    CHECK_EQ(sem_wait(&release), 0);
    sleep_ms(1);
    return arg;
}

static void exhaust_then_join(const pthread_attr_t *attributes) {
    pthread_t threads[MAX_THREADS];
    int thread_count = 0, error;
    while (!(error = pthread_create(&threads[thread_count], attributes, wait_for_release, NULL)))
        CHECK(++thread_count < MAX_THREADS);
    CHECK_EQ(error, EAGAIN);
    CHECK(thread_count >= MAX_THREADS * 8 / 10, "only %d threads fit", thread_count);
    for (int i = 0; i < thread_count; i++)
        sem_post(&release);
    for (int i = 0; i < thread_count; i++)
        CHECK_EQ(pthread_join(threads[i], NULL), 0);
}

static void read_status_at_limit(void) {
    set_soft_limit(RLIMIT_AS, 0);
    for (int i = 0; i < 60; i++) {
        char text[5];
        CHECK_EQ(read(open("/proc/self/status", O_RDONLY), text, sizeof text), sizeof text);
    }
}

int main(void) {
    pthread_attr_t attributes;
    CHECK(!pthread_attr_init(&attributes) &&
          !pthread_attr_setstacksize(&attributes, STACK_MB << 20) && !sem_init(&release, 0, 0));
    set_soft_limit(RLIMIT_AS, (rlim_t)LIMIT_MB << 20);
    exhaust_then_join(&attributes);
    exhaust_then_join(&attributes);
    read_status_at_limit();
}
