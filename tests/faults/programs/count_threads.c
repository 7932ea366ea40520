// count_threads STACK_KIB: creates threads until pthread_create fails with EAGAIN, and prints the
// count. Every thread must run, and after they exit the count must be reachable again.
#include "harness.h"

enum { MAX_THREAD_COUNT = 50000 };
static pthread_t threads[MAX_THREAD_COUNT];
static sem_t release;

static void *wait_for_release(void *argument) {
    CHECK_EQ(sem_wait(&release), 0);
    return argument;
}

static int count_creatable_threads(const pthread_attr_t *attributes) {
    int count = 0, error;
    while (!(error = pthread_create(&threads[count], attributes, wait_for_release, &release)))
        CHECK(++count < MAX_THREAD_COUNT);
    CHECK_EQ(error, EAGAIN);
    for (int i = 0; i < count; i++)
        CHECK_EQ(sem_post(&release), 0);
    for (int i = 0; i < count; i++) {
        void *result;
        CHECK(!pthread_join(threads[i], &result) && result == &release);
    }
    return count;
}

int main(int argc, char **argv) {
    pthread_attr_t attributes;
    CHECK(argc == 2 && !sem_init(&release, 0, 0) && !pthread_attr_init(&attributes) &&
          !pthread_attr_setstacksize(&attributes, strtol(argv[1], nullptr, 10) << 10));
    int first_count = count_creatable_threads(&attributes);
    int second_count = count_creatable_threads(&attributes);
    CHECK(second_count >= first_count * 9 / 10, "%d threads, then only %d", first_count,
          second_count);
    printf("%d\n", first_count);
}
