// The example in docs/slower-than-hoped.md: 200 workers, each of which logs under a file lock.
#include "scenario.h"

enum { WORKER_COUNT = 200, REQUEST_COUNT = 20 };

VISIBLE_FRAME void write_log(void) {
    int log = open("access.log", O_WRONLY | O_CREAT | O_APPEND, 0600);
    CHECK(!flock(log, LOCK_EX));
    CHECK(write(log, "served\n", 7) == 7);
    usleep(500);
    close(log);
}

VISIBLE_FRAME void *serve(void *unused) {
    for (int request = 0; request < REQUEST_COUNT; request++) {
        usleep(10000);
        write_log();
    }
    return unused;
}

int main(void) {
    pthread_t workers[WORKER_COUNT];
    for (int i = 0; i < WORKER_COUNT; i++)
        workers[i] = start_thread(serve, nullptr);
    for (int i = 0; i < WORKER_COUNT; i++)
        pthread_join(workers[i], nullptr);
    return 0;
}
