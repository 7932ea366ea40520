// The pages that a thread dirtied on its stack are released after it exits, while glibc caches the
// stack and while the thread is unjoined. A later thread on that stack loses none of its own.
#include "harness.h"

enum { PAGE_SIZE = 4096, STACK_SIZE = 512 << 10, FRAME_SIZE = 256 << 10, THREAD_COUNT = 16 };
static pthread_barrier_t barrier;
static char *deepest_pages[THREAD_COUNT + 1];
static sem_t release;

// Dirties only one page, so that the threads exit in quick succession.
[[gnu::noinline]] static void dirty_deep_page(int index, void (*wait)(void)) {
    volatile char frame[FRAME_SIZE];
    frame[0] = 1;
    STORE(deepest_pages[index], (char *)((uintptr_t)frame & -PAGE_SIZE));
    wait();
    CHECK_EQ(frame[0], 1);
}

static void wait_at_barrier(void) { pthread_barrier_wait(&barrier); }
static void wait_for_release(void) { CHECK_EQ(sem_wait(&release), 0); }
static void run_briefly(int index) { dirty_deep_page(index, wait_at_barrier); }
static void run_until_released(int index) { dirty_deep_page(THREAD_COUNT, wait_for_release); }

static int count_resident_pages(void) {
    int count = 0;
    for (int i = 0; i < THREAD_COUNT; i++) {
        unsigned char residency = 0;
        if (deepest_pages[i] != LOAD(deepest_pages[THREAD_COUNT]))
            CHECK(!mincore(deepest_pages[i], PAGE_SIZE, &residency) || errno == ENOMEM);
        count += residency & 1;
    }
    return count;
}

int main(void) {
    pthread_attr_t attributes;
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, STACK_SIZE));
    CHECK(!pthread_barrier_init(&barrier, NULL, THREAD_COUNT) && !sem_init(&release, 0, 0));
    for (int round = 0; round < 2; round++)
        join_threads(start_threads_with_attributes(THREAD_COUNT, run_briefly, &attributes));
    thread_group group = start_threads_with_attributes(THREAD_COUNT, run_briefly, &attributes);
    for (int i = 0; i < THREAD_COUNT / 2; i++)
        CHECK_EQ(pthread_join(group.threads[i].id, NULL), 0);
    thread_group successor = start_threads_with_attributes(1, run_until_released, &attributes);
    WAIT_UNTIL(!count_resident_pages(), "%d pages are resident", count_resident_pages());
    CHECK_EQ(sem_post(&release), 0);
    join_threads(successor);
}
