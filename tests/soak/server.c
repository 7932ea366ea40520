// The soak test's echo server, with two threads for each connection: one echoes, and the other
// signals or cancels it. Prints its port, and accepts SIGUSR1 at any time.
#include "protocol.h"
#include <sys/file.h>

struct connection {
    int fd;
    char scenario;
    int signal_count, cleaned_up;
};

static __thread struct connection *current_connection;

static void count_signal(int sig) { ADD(current_connection->signal_count, 1); }
static void mark_cleaned_up(void *unused) { current_connection->cleaned_up = 1; }

// A thread that waits for a file lock pins its carrier.
static void hold_file_lock(void) {
    int fd = open("lock", O_CREAT | O_RDWR, 0600);
    CHECK_EQ(TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)), 0);
    sleep_ms(2);
    CHECK_EQ(close(fd), 0);
}

static void echo_until_eof(void) {
    char bytes[8192];
    for (long size;
         (size = TEMP_FAILURE_RETRY(read(current_connection->fd, bytes, sizeof bytes)));) {
        CHECK(size > 0);
        write_all(current_connection->fd, bytes, size);
    }
}

static void *run_echo_thread(void *connection) {
    current_connection = connection;
    mask_signal(SIG_UNBLOCK, SIGUSR2);
    pthread_cleanup_push(mark_cleaned_up, NULL);
    if (current_connection->scenario == PINNED)
        hold_file_lock();
    if (current_connection->scenario == BOUND)
        CHECK_EQ(setpriority(PRIO_PROCESS, gettid(), 19), 0);
    echo_until_eof();
    while (current_connection->scenario == CANCELLED)
        pause();
    while (current_connection->scenario == SIGNALLED && !LOAD(current_connection->signal_count))
        sleep_ms(1);
    pthread_cleanup_pop(0);
    return NULL;
}

static int poll_for_hangup(int fd, int timeout_ms) {
    return TEMP_FAILURE_RETRY(poll(&(struct pollfd){fd, POLLRDHUP, 0}, 1, timeout_ms));
}

static void *serve_connection(void *fd) {
    struct connection connection = {.fd = (int)(long)fd};
    pthread_t echo_thread;
    CHECK_EQ(TEMP_FAILURE_RETRY(read(connection.fd, &connection.scenario, 1)), 1);
    CHECK_EQ(pthread_create(&echo_thread, NULL, run_echo_thread, &connection), 0);
    if (connection.scenario == SIGNALLED) {
        do
            CHECK_EQ(pthread_kill(echo_thread, SIGUSR2), 0);
        while (!poll_for_hangup(connection.fd, 100));
    }
    if (connection.scenario == CANCELLED) {
        CHECK_EQ(poll_for_hangup(connection.fd, -1), 1);
        CHECK_EQ(pthread_cancel(echo_thread), 0);
        join_cancelled_thread(echo_thread);
        CHECK(connection.cleaned_up);
    } else {
        CHECK_EQ(pthread_join(echo_thread, NULL), 0);
    }
    write_all(connection.fd, &(char){END_MARKER}, 1);
    CHECK_EQ(close(connection.fd), 0);
    return NULL;
}

int main(void) {
    set_signal_handler(SIGUSR1, handle_signal_noop, 0);
    set_signal_handler(SIGUSR2, count_signal, 0);
    mask_signal(SIG_BLOCK, SIGUSR2);
    struct sockaddr_in address;
    int listener = open_tcp_listener(&address);
    dprintf(1, "%d\n", ntohs(address.sin_port));
    for (;;) {
        pthread_t thread;
        long fd = TEMP_FAILURE_RETRY(accept(listener, NULL, NULL));
        CHECK(fd >= 0);
        CHECK_EQ(pthread_create(&thread, NULL, serve_connection, (void *)fd), 0);
        CHECK_EQ(pthread_detach(thread), 0);
    }
}
