// The first thread of a process may be one that libc starts for POSIX AIO, a timer, a message queue
// or a name look-up. It works, and the program's later threads still park.
#include "harness.h"
#include <aio.h>
#include <mqueue.h>
#include <netdb.h>

static sem_t notified;

static void post_notified(union sigval unused) { sem_post(&notified); }
static struct sigevent thread_event = {.sigev_notify = SIGEV_THREAD,
                                       .sigev_notify_function = post_notified};

static void use_aio_read(void) {
    int pipe_fds[2];
    char byte;
    CHECK_EQ(pipe(pipe_fds), 0);
    struct aiocb request = {
        .aio_fildes = pipe_fds[0], .aio_buf = &byte, .aio_nbytes = 1, .aio_sigevent = thread_event};
    CHECK(!aio_read(&request) && aio_error(&request) == EINPROGRESS);
    write_byte(pipe_fds[1], 'x');
    CHECK_EQ(aio_suspend((const struct aiocb *[]){&request}, 1, NULL), 0);
    CHECK(!sem_wait(&notified) && aio_return(&request) == 1 && byte == 'x');
}

static void use_lio_listio(void) {
    struct aiocb request = {.aio_fildes = memfd_create("file", 0),
                            .aio_lio_opcode = LIO_WRITE,
                            .aio_buf = "abc",
                            .aio_nbytes = 3,
                            .aio_sigevent.sigev_notify = SIGEV_NONE};
    CHECK(!lio_listio(LIO_WAIT, (struct aiocb *[]){&request}, 1, NULL) &&
          aio_return(&request) == 3);
}

static void use_timer(void) {
    timer_t timer;
    CHECK_EQ(timer_create(CLOCK_MONOTONIC, &thread_event, &timer), 0);
    CHECK_EQ(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000000}}, NULL), 0);
    CHECK_EQ(sem_wait(&notified), 0);
}

static void use_message_queue(void) {
    char name[32];
    snprintf(name, sizeof name, "/queue-%d", getpid());
    mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, NULL);
    if (queue < 0 && errno == ENOSYS)
        return; // optional in the kernel
    CHECK(queue >= 0 && !mq_unlink(name));
    CHECK(!mq_notify(queue, &thread_event) && !mq_send(queue, "x", 1, 0) && !sem_wait(&notified));
}

static void use_name_lookup(void) {
    struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST};
    struct gaicb request = {.ar_name = "127.0.0.1", .ar_request = &numeric};
    CHECK_EQ(getaddrinfo_a(GAI_NOWAIT, (struct gaicb *[]){&request}, 1, &thread_event), 0);
    CHECK(!sem_wait(&notified) && !gai_error(&request) && request.ar_result);
}

static void (*const cases[])(void) = {use_aio_read, use_lio_listio, use_timer, use_message_queue,
                                      use_name_lookup};
static int case_index;

static void run_child(void) {
    cases[case_index]();
    stop_idle_threads(start_idle_threads(MANY_THREADS));
}

int main(void) {
    sem_init(&notified, 0, 0);
    for (case_index = 0; case_index < ARRAY_SIZE(cases); case_index++)
        CHECK(!reap_child(start_child(run_child)), "case %d", case_index);
}
