// Runs cases at once, each in its own thread. The calls start in the first phase. Between two
// phases every thread has blocked or returned, so the phase of a return shows what woke the call.
#include "matrix.h"
#include <netinet/tcp.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

enum phase { START, PARTIAL_SUPPLY, EVENT, FINAL_SIGNAL, PHASE_COUNT };

static struct test_case *cases;
static int case_count, phase, started_count;
static thread_local struct test_case *current_case;

static bool is_writing(const struct test_case *test) { return test->call->direction == WRITING; }
static bool has_returned(const struct test_case *test) { return LOAD(test->return_phase) >= 0; }
static bool is_udp(const struct file_type *file) {
    return file->type == SOCK_DGRAM && file->domain != AF_UNIX;
}

bool case_may_pin(const struct test_case *test) {
    bool is_batch_with_minimum = test->modifier->type == CALL_FLAG &&
                                 test->modifier->number == MSG_WAITALL &&
                                 !strcmp(test->call->name, "recvmmsg");
    bool is_nested_epoll =
        test->file->traits & IS_POLL_ONLY && !strcmp(test->call->name, "epoll_wait");
    return test->modifier->may_pin || test->file->traits & MAY_PIN || is_batch_with_minimum ||
           is_nested_epoll;
}

static void set_send_buffer_size(const struct test_case *test, int size) {
    if (test->file->traits & IS_STREAM && test->file->domain != AF_UNIX)
        set_socket_option(test->fd, SO_SNDBUF, size);
}

// MSG_EOR keeps TCP from appending a later write to the last segment.
static void fill_file(struct test_case *test) {
    enum { PIECE_SIZE = 4096 };
    CHECK_EQ(fcntl(test->fd, F_SETFL, O_NONBLOCK), 0);
    for (long count = 0; count >= 0;) {
        test->queued_count += count;
        count = test->file->traits & IS_SOCKET ? send(test->fd, write_payload, PIECE_SIZE, MSG_EOR)
                                               : write(test->fd, write_payload, PIECE_SIZE);
    }
    CHECK(errno == EAGAIN && !fcntl(test->fd, F_SETFL, 0));
}

static void prepare_write(struct test_case *test) {
    test->write_size = test->supply == PART_BEFORE_CALL ? LARGE_WRITE_SIZE : SMALL_WRITE_SIZE;
    if (test->supply != NOTHING || is_udp(test->file))
        return;
    // The buffer shrinks afterwards, so that late acknowledgements make no room in it.
    set_send_buffer_size(test, 64 << 10);
    fill_file(test);
    set_send_buffer_size(test, 8 << 10);
}

// Makes vtshim classify the file and record that it is empty.
static void use_file(struct test_case *test) {
    struct pollfd query = {test->fd, POLLIN, 0};
    if (!is_writing(test))
        ppoll(&query, 1, &(struct timespec){0, 1}, nullptr);
    recv(test->fd, test->bytes, 1, MSG_DONTWAIT);
}

// TCP_CORK would hold it back for 200 ms. Setting TCP_NODELAY flushes it.
static void send_byte_now(int fd) {
    int is_corked = 0;
    CHECK_EQ(send(fd, "x", 1, 0), 1);
    getsockopt(fd, IPPROTO_TCP, TCP_CORK, &is_corked, &(socklen_t){sizeof is_corked});
    if (is_corked)
        CHECK_EQ(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &is_corked, sizeof is_corked), 0);
}

static void prepare_case(struct test_case *test) {
    if (test->origin != CREATED_BEFORE_THREADS)
        CHECK(test->file->open(test));
    if (test->origin == CHANGED_THROUGH_DUPLICATE) {
        int duplicate = dup(test->fd);
        use_file(test);
        apply_modifier(test->modifier, duplicate); // some options fail once it is connected
        CHECK_EQ(close(duplicate), 0);
    } else if (test->origin == CREATED_AFTER_THREADS && (test - cases) % 2) {
        recv(test->fd, test->bytes, 1, MSG_DONTWAIT);
    }
    struct timeval timeout = {.tv_usec = 10000};
    if (test->event == TIMEOUT)
        CHECK_EQ(setsockopt(test->fd, SOL_SOCKET, is_writing(test) ? SO_SNDTIMEO : SO_RCVTIMEO,
                            &timeout, sizeof timeout),
                 0);
    if (is_writing(test))
        prepare_write(test);
    else if (test->event == RESET && !is_udp(test->file)) // a close with unread data is a reset
        send_byte_now(test->fd);
}

static void count_sigpipe(int signal_number) {
    if (current_case)
        current_case->sigpipe_count++;
}

static void *run_case(void *argument) {
    struct test_case *test = current_case = argument;
    test->thread = pthread_self();
    if (!is_writing(test) && (test->supply == PART_BEFORE_CALL || test->supply == EVERYTHING))
        test->file->deliver(test, test->supply == EVERYTHING ? "abcdefg\n" : "abc");
    ADD(started_count, 1);
    long result =
        test->call->make(test, test->modifier->type == CALL_FLAG ? (int)test->modifier->number : 0);
    test->result = result < 0 ? -errno : result;
    STORE(test->return_phase, LOAD(phase));
    return nullptr;
}

// Returns whether it has read anything.
static bool drain_peer(struct test_case *test) {
    static char buffer[LARGE_WRITE_SIZE];
    long count = read(test->peer, buffer, sizeof buffer);
    test->drained_count += count > 0 ? count : 0;
    return count > 0;
}

static bool is_drained_by_event(const struct test_case *test) {
    return is_writing(test) && (test->event == TRANSFER || test->event == REPLACEMENT);
}

static void drain_until_writers_return(void) {
    long deadline = get_time_ms() + HANG_TIMEOUT_MS;
    for (bool is_complete = false; !is_complete && get_time_ms() < deadline;) {
        bool has_read = false;
        is_complete = true;
        for (struct test_case *test = cases; test < cases + case_count; test++)
            if (is_drained_by_event(test) && !has_returned(test)) {
                has_read |= drain_peer(test);
                is_complete = false;
            }
        if (!has_read)
            sleep_ms(1);
    }
}

static void replace_number(struct test_case *test) {
    int idle_fd = eventfd(0, 0);
    if (!(test->file->traits & IS_WRITABLE))
        test->duplicate = dup(test->fd);
    CHECK(dup2(idle_fd, test->fd) == test->fd && !close(idle_fd));
}

static void cause_event(struct test_case *test) {
    if (has_returned(test))
        return;
    if (test->event == REPLACEMENT)
        replace_number(test);
    switch (test->event) {
    case REPLACEMENT:
    case TRANSFER:
        if (is_writing(test))
            CHECK_EQ(fcntl(test->peer, F_SETFL, O_NONBLOCK), 0);
        else
            test->file->deliver(test, "1234567\n");
        break;
    case PEER_CLOSE:
    case RESET:
        CHECK_EQ(close(test->peer), 0);
        test->peer = -1;
        if (test->event == RESET && is_udp(test->file)) // the reply is an ICMP error
            CHECK_EQ(send(test->fd, "x", 1, 0), 1);
        break;
    case PEER_SHUTDOWN:
        shutdown(test->peer, is_writing(test) ? SHUT_RD : SHUT_WR);
        break;
    case OWN_SHUTDOWN:
        shutdown(test->fd, is_writing(test) ? SHUT_WR : SHUT_RD);
        break;
    case SIGNAL:
        pthread_kill(test->thread, SIGUSR1);
        break;
    default:
        break;
    }
}

static void start_phase(struct test_case *test) {
    static pthread_attr_t attributes;
    pthread_t thread;
    switch (phase) {
    case START:
        CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, 64 << 10));
        CHECK_EQ(pthread_create(&thread, &attributes, run_case, test), 0);
        break;
    case PARTIAL_SUPPLY:
        if (test->supply == PART_DURING_CALL && !has_returned(test))
            test->file->deliver(test, "abc");
        break;
    case EVENT:
        cause_event(test);
        break;
    default:
        if (!has_returned(test))
            pthread_kill(test->thread, SIGUSR1);
    }
}

static bool is_due(const struct test_case *test, const char *expected_phases) {
    if (expected_phases)
        return expected_phases[test - cases] - '0' <= phase;
    return phase == FINAL_SIGNAL || (test->event == TIMEOUT && !test->call->is_poll);
}

static void wait_for_end_of_phase(const char *expected_phases) {
    WAIT_UNTIL(LOAD(started_count) == case_count);
    long deadline = get_time_ms() + HANG_TIMEOUT_MS / 3;
    for (const struct test_case *test = cases; test < cases + case_count; test++)
        while (is_due(test, expected_phases) && !has_returned(test) && get_time_ms() < deadline)
            sleep_ms(1);
    for (int quiet_count = 0; quiet_count < 2 && get_time_ms() < deadline; sleep_ms(1))
        quiet_count = count_runnable_tasks() > 1 ? 0 : quiet_count + 1;
}

// How far a large write gets depends on timing, so only the bytes that arrive are compared with it.
static void print_write_outcome(struct test_case *test) {
    long result = test->result;
    if (result > 0 && !test->call->is_poll && is_drained_by_event(test) && !is_udp(test->file)) {
        shutdown(test->fd, SHUT_WR);
        CHECK_EQ(fcntl(test->peer, F_SETFL, O_NONBLOCK), 0);
        WAIT_UNTIL((drain_peer(test), test->drained_count >= test->queued_count + result));
        drain_peer(test);
        printf("%ld extra bytes, ", test->drained_count - test->queued_count - result);
    }
    if (result > 0 && !test->call->is_poll)
        printf(result == (long)test->write_size ? "all" : "part");
    else
        printf("%ld", result);
    printf(", %d SIGPIPE", test->sigpipe_count);
}

static void print_read_outcome(struct test_case *test) {
    int queued_count = -1;
    ioctl(test->fd, FIONREAD, &queued_count);
    printf("%ld, %s, %d left, bytes ", test->result, test->details, queued_count);
    for (int i = 0; i < READ_SIZE; i++)
        printf("%02x", test->bytes[i]);
}

static void print_outcome(struct test_case *test) {
    static const char *const origins[] = {"after threads", "before threads", "through duplicate"};
    static const char *const supplies[] = {"nothing", "part before", "part during", "everything"};
    static const char *const events[] = {"transfer", "peer close", "peer shutdown", "own shutdown",
                                         "reset",    "timeout",    "signal",        "replacement"};
    constexpr int ERESTARTSYS = 512;
    int error = 0;
    getsockopt(test->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    printf("%d %s on %s, %s, %s, %s, %s: ", test->return_phase, test->call->name, test->file->name,
           test->modifier->name, origins[test->origin], supplies[test->supply],
           events[test->event]);
    (is_writing(test) ? print_write_outcome : print_read_outcome)(test);
    // Linux leaves these two as a socket's error when a signal ends recvmmsg. vtshim does not.
    printf(", error %d\n", error == ERESTARTSYS || error == EINTR ? 0 : error);
}

void run_batch(struct test_case *batch, int count, const char *expected_phases) {
    cases = batch, case_count = count;
    set_signal_handler(SIGUSR1, handle_signal_noop, 0);
    set_signal_handler(SIGPIPE, count_sigpipe, 0);
    mask_signal(SIG_BLOCK, SIGUSR2);
    for (int i = 0; i < count; i++)
        CHECK(cases[i].origin != CREATED_BEFORE_THREADS || cases[i].file->open(&cases[i]));
    start_idle_threads(1);
    for (int i = 0; i < count; i++)
        prepare_case(&cases[i]);
    for (int next = START; next < PHASE_COUNT; next++) {
        STORE(phase, next);
        for (int i = 0; i < count; i++)
            start_phase(&cases[i]);
        if (phase == EVENT)
            drain_until_writers_return();
        wait_for_end_of_phase(expected_phases);
        if (phase == START && is_parking_expected() && !case_may_pin(cases))
            CHECK(count_kernel_threads() < MAX_KERNEL_THREADS,
                  "%ld kernel threads in the batch that starts with %s", count_kernel_threads(),
                  cases->modifier->name);
    }
    for (int i = 0; i < count; i++)
        print_outcome(&cases[i]);
    for (int i = 0; i < count; i++)
        close_case_files(&cases[i]);
}
