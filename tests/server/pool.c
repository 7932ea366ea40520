#include "pool.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/queue.h>

/* Lives on the stack of the thread that waits for it. */
struct job {
    const char *request;
    char *response;
    size_t size;
    sem_t done;
    STAILQ_ENTRY(job) link;
};

static STAILQ_HEAD(, job) jobs = STAILQ_HEAD_INITIALIZER(jobs);
static pthread_mutex_t jobs_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t job_added = PTHREAD_COND_INITIALIZER;

static struct job *dequeue_job() {
    pthread_mutex_lock(&jobs_lock);
    while (STAILQ_EMPTY(&jobs))
        pthread_cond_wait(&job_added, &jobs_lock);
    struct job *job = STAILQ_FIRST(&jobs);
    STAILQ_REMOVE_HEAD(&jobs, link);
    pthread_mutex_unlock(&jobs_lock);
    return job;
}

[[noreturn]] static void *run_worker(void *) {
    for (;;) {
        struct job *job = dequeue_job();
        memcpy(job->response, job->request, job->size);
        sem_post(&job->done);
    }
}

void pool_start(int workers) {
    for (int i = 0; i < workers; i++) {
        pthread_t thread;
        errno = pthread_create(&thread, nullptr, run_worker, nullptr);
        if (errno != 0)
            err(1, "cannot start a worker");
    }
}

void pool_echo(const char *request, char *response, size_t size) {
    struct job job = {.request = request, .response = response, .size = size};
    sem_init(&job.done, 0, 0);

    pthread_mutex_lock(&jobs_lock);
    STAILQ_INSERT_TAIL(&jobs, &job, link);
    pthread_mutex_unlock(&jobs_lock);
    pthread_cond_signal(&job_added);

    while (sem_wait(&job.done) != 0)
        continue;
    /* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): a worker has dequeued the job */
    sem_destroy(&job.done);
}
