// A blocked send keeps its file when another thread closes the descriptor: all of its bytes reach
// the original peer, none reaches the file that reuses the number, and the file closes when the
// call returns. A signal handler ends a call that has made progress, and restarts any other on the
// number.
//
// prints: using kernel threads: .*seccomp
#include "support/close_matrix.h"
#include "support/streams.h"
#include "support/transfer_calls.h"
#include <sys/ioctl.h>

static struct test_case {
    const struct transfer_call *call;
    char name[128];
    int fds[2], new_peer;
    int prefill_size; // if nonzero, the buffer is full before the call, which makes no progress
    size_t size;
    long result;
} cases[ARRAY_SIZE(send_calls) * CHANNEL_TYPE_COUNT * 2];
static int case_count;

static void add_case(const struct transfer_call *call, enum channel_type type, bool is_full) {
    struct test_case *test = &cases[case_count++];
    *test = (struct test_case){.call = call, .size = get_blocking_size(type)};
    snprintf(test->name, sizeof test->name, "%s: %s on %s %s", variant.name, call->name,
             is_full ? "full" : "empty", channel_type_names[type]);
    open_channel(type, test->fds);
    if (is_full) {
        fill_send_buffer(test->fds[1]);
        CHECK_EQ(ioctl(test->fds[0], FIONREAD, &test->prefill_size), 0);
    }
}

static void send_payload(int index) {
    struct test_case *test = &cases[index];
    unsigned char *payload = generate_bytes(&(struct stream){index}, test->size);
    announce_blocking();
    long count = test->call->transfer(test->fds[1], payload, test->size);
    test->result = count < 0 ? -errno : count;
    free(payload);
}

static void close_descriptor(int index) {
    cases[index].new_peer = close_and_reuse(cases[index].fds[1]);
}

// Reads the original peer up to end of file. Returns the count of the call's bytes.
static long drain_old_peer(int index) {
    static char prefill[64 << 10];
    struct test_case *test = &cases[index];
    CHECK_EQ(read(test->fds[0], prefill, test->prefill_size), test->prefill_size);
    return read_stream(test->fds[0], &(struct stream){index}, SIZE_MAX, test->name);
}

static void check_result(int index, long old_count) {
    struct test_case *test = &cases[index];
    long new_count = 0, size = test->size;
    if (variant.reuses_number) {
        CHECK_EQ(close(test->fds[1]), 0);
        new_count = read_stream(test->new_peer, &(struct stream){index}, SIZE_MAX, test->name);
    }
    bool is_expected;
    if (!variant.runs_handler)
        is_expected = test->result == size && old_count == size && !new_count;
    else if (!test->prefill_size)
        is_expected = test->result == old_count && old_count > 0 && old_count < size && !new_count;
    else if (variant.reuses_number)
        is_expected = test->result == size && !old_count && new_count == size;
    else
        is_expected = test->result == -EBADF && !old_count;
    CHECK(is_expected, "%s: returned %ld of %ld; the old peer got %ld bytes, the new one %ld",
          test->name, test->result, size, old_count, new_count);
}

static void test_sends(void) {
    long old_counts[ARRAY_SIZE(cases)] = {};
    for (int i = 0; i < ARRAY_SIZE(send_calls); i++)
        for (int type = send_calls[i].needs_socket ? CHANNEL_UNIX : CHANNEL_PIPE;
             type < CHANNEL_TYPE_COUNT; type++) {
            add_case(&send_calls[i], type, false);
            if (type != CHANNEL_TCP) // a late ACK can free space in a full TCP buffer
                add_case(&send_calls[i], type, true);
        }
    thread_group senders = start_threads(case_count, send_payload);
    close_under_blocked_calls(senders, close_descriptor);
    for (int i = 0; i < senders.count; i++)
        old_counts[i] = drain_old_peer(i);
    join_threads(senders);
    for (int i = 0; i < senders.count; i++)
        check_result(i, old_counts[i]);
}

int main(void) { run_close_matrix(test_sends); }
