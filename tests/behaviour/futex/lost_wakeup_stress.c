// Tokens circulate in rings of threads whose links are condition variables, semaphores, pipes and
// sockets. Each ring has one token, so a single lost wake-up stops it permanently.
#include "harness.h"

enum { RING_COUNT = 6, RING_LENGTH = 5, THREAD_COUNT = RING_COUNT * RING_LENGTH };
enum { COND, SEM, PIPE, SOCKET, MIXED };
static struct link {
    int kind, fd[2];
    char token;
    pthread_mutex_t mutex;
    pthread_cond_t cond;
    sem_t sem;
} links[THREAD_COUNT];
static int stop, stopped_count;

static void send_token(struct link *link, char token) {
    if (link->kind == COND) {
        pthread_mutex_lock(&link->mutex);
        link->token = token;
        pthread_mutex_unlock(&link->mutex);
        pthread_cond_signal(&link->cond);
    } else if (link->kind == SEM) {
        link->token = token;
        sem_post(&link->sem);
    } else {
        write_byte(link->fd[1], token);
    }
}

static char receive_token(struct link *link) {
    if (link->kind >= PIPE)
        return read_byte(link->fd[0]);
    if (link->kind == SEM) {
        CHECK_EQ(sem_wait(&link->sem), 0);
        return link->token;
    }
    pthread_mutex_lock(&link->mutex);
    while (!link->token)
        pthread_cond_wait(&link->cond, &link->mutex);
    char token = link->token;
    link->token = 0;
    pthread_mutex_unlock(&link->mutex);
    return token;
}

static void forward_tokens(int i) {
    struct link *next = &links[i - i % RING_LENGTH + (i + 1) % RING_LENGTH];
    unsigned seed = i;
    for (char token = 0; token != 'q';) {
        token = receive_token(&links[i]);
        if (LOAD(stop) && i % RING_LENGTH == 0)
            token = 'q';
        send_token(next, token);
        for (volatile int spin = rand_r(&seed) % 2000; spin; spin--) {
        } // shifts the race window
    }
    ADD(stopped_count, 1);
}

int main(void) {
    for (int i = 0; i < THREAD_COUNT; i++) {
        struct link *link = &links[i];
        link->kind = i / RING_LENGTH < MIXED ? i / RING_LENGTH : i % MIXED;
        pthread_mutex_init(&link->mutex, NULL);
        pthread_cond_init(&link->cond, NULL);
        sem_init(&link->sem, 0, 0);
        if (link->kind == PIPE)
            CHECK_EQ(pipe(link->fd), 0);
        else
            open_unix_pair(link->fd);
    }
    thread_group group = start_threads(THREAD_COUNT, forward_tokens);
    for (int i = 0; i < THREAD_COUNT; i += RING_LENGTH)
        send_token(&links[i], 't');
    sleep_ms(1000);
    STORE(stop, 1);
    WAIT_UNTIL(LOAD(stopped_count) == THREAD_COUNT, "%d threads are still blocked",
               THREAD_COUNT - LOAD(stopped_count));
    join_threads(group);
}
