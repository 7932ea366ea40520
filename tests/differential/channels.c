// Scenarios of pipes and sockets in which only the thread that uses a descriptor closes it. Each
// opens its own, so numbers are constantly reused, by other threads and for other file types.
#include "workload.h"
#include <sys/epoll.h>
#include <sys/uio.h>

enum { MAX_CHUNK_SIZE = 16 << 10 };

void open_workload_channel(struct workload *workload, enum channel_type type, int fds[2]) {
    if (type != CHANNEL_TCP) {
        open_channel(type, fds);
        return;
    }
    pthread_mutex_lock(&workload->listener_lock);
    fds[1] = open_tcp_connection(&workload->address);
    CHECK((fds[0] = accept(workload->listener, nullptr, nullptr)) >= 0);
    pthread_mutex_unlock(&workload->listener_lock);
    set_socket_option(fds[1], SO_SNDBUF, TCP_SEND_BUFFER_SIZE);
}

unsigned get_stream_id(const struct scenario *scenario) {
    return 2 * (scenario - scenario->workload->scenarios);
}

// For the primary. Returns the write end.
static int publish_channel(struct scenario *scenario, enum channel_type type) {
    open_workload_channel(scenario->workload, type, scenario->channel);
    sem_post(&scenario->primary_ready);
    return scenario->channel[1];
}

// For the secondary. Returns the read end.
static int wait_for_channel(struct scenario *scenario) {
    CHECK_EQ(sem_wait(&scenario->primary_ready), 0);
    return scenario->channel[0];
}

static int move_descriptor(int fd) {
    int copy = dup(fd);
    CHECK(copy >= 0 && !close(fd));
    return copy;
}

static void send_stream(struct role *role) {
    uint64_t *random_state = &role->random_state;
    int fd = publish_channel(role->scenario, role->scenario->variant % CHANNEL_TYPE_COUNT);
    struct stream stream = {get_stream_id(role->scenario)};
    long total = 0;
    for (unsigned chunk_count = get_random(random_state, 5); chunk_count; chunk_count--) {
        unsigned max_size = get_random(random_state, 2) ? MAX_CHUNK_SIZE : 64;
        unsigned size = 1 + get_random(random_state, max_size);
        unsigned split = get_random(random_state, size);
        unsigned char *bytes = generate_bytes(&stream, size);
        struct iovec vector[] = {{bytes, split}, {bytes + split, size - split}};
        total += get_random(random_state, 2) ? write(fd, bytes, size) : writev(fd, vector, 2);
        free(bytes);
        if (!get_random(random_state, 8))
            fd = move_descriptor(fd);
        delay_randomly(role);
    }
    record_outcome(role, "wrote %ld, close returned %d", total, close(fd));
}

// Uses poll, ppoll with a short timeout, epoll or nothing.
static void wait_for_input(uint64_t *random_state, int fd) {
    unsigned choice = get_random(random_state, 6);
    struct pollfd query = {fd, POLLIN, 0};
    struct epoll_event event = {.events = EPOLLIN};
    if (choice == 0)
        CHECK_EQ(poll(&query, 1, -1), 1);
    if (choice == 1)
        while (!ppoll(&query, 1, &(struct timespec){0, 50000}, nullptr)) {
        }
    if (choice == 2) {
        int epoll = epoll_create1(0);
        CHECK(!epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) &&
              epoll_wait(epoll, &event, 1, -1) == 1);
        close(epoll);
    }
}

// How the stream is divided into reads depends on the schedule; its contents do not.
static void receive_stream(struct role *role) {
    uint64_t *random_state = &role->random_state;
    int fd = wait_for_channel(role->scenario);
    struct stream stream = {get_stream_id(role->scenario)};
    unsigned char bytes[MAX_CHUNK_SIZE];
    long count;
    do {
        wait_for_input(random_state, fd);
        CHECK((count = read(fd, bytes, 1 + get_random(random_state, MAX_CHUNK_SIZE))) >= 0);
        verify_bytes(&stream, bytes, count, "transfer");
        if (!get_random(random_state, 8))
            fd = move_descriptor(fd);
    } while (count);
    record_outcome(role, "read %zu", stream.offset);
    close(fd);
}

static void write_until_error(struct role *role) {
    int fd = publish_channel(role->scenario, role->scenario->variant % CHANNEL_TYPE_COUNT);
    struct stream stream = {get_stream_id(role->scenario)};
    for (long count = 1; count > 0;) {
        unsigned char *bytes = generate_bytes(&stream, MAX_CHUNK_SIZE);
        count = write(fd, bytes, MAX_CHUNK_SIZE);
        free(bytes);
    }
    bool is_disconnected = errno == EPIPE || errno == ECONNRESET;
    record_outcome(role, "%s", is_disconnected ? "disconnected" : strerrorname_np(errno));
    close(fd);
}

static void close_without_reading(struct role *role) {
    int fd = wait_for_channel(role->scenario);
    delay_randomly(role);
    record_outcome(role, "close returned %d", close(fd));
}

static void shut_down_reader(struct role *role) {
    struct scenario *scenario = role->scenario;
    int fd = publish_channel(scenario, scenario->variant % 2 ? CHANNEL_UNIX : CHANNEL_TCP);
    delay_randomly(role);
    record_outcome(role, "shutdown returned %d", shutdown(scenario->channel[0], SHUT_RD));
    CHECK_EQ(sem_wait(&scenario->secondary_ready), 0);
    CHECK(!close(fd) && !close(scenario->channel[0]));
}

static void read_until_shutdown(struct role *role) {
    int fd = wait_for_channel(role->scenario);
    wait_for_input(&role->random_state, fd);
    record_outcome(role, "read returned %zd", read(fd, &(char){0}, 1));
    sem_post(&role->scenario->secondary_ready);
}

const struct scenario_type transfer_scenario = {"transfer", send_stream, receive_stream};
const struct scenario_type peer_close_scenario = {"peer close", write_until_error,
                                                  close_without_reading};
const struct scenario_type shutdown_scenario = {"shutdown", shut_down_reader, read_until_shutdown};
