// A blocked receive keeps its file when another thread closes the descriptor: it returns the
// original peer's bytes, takes none from the file that reuses the number, and the file closes when
// the call returns. A signal handler ends a call that has made progress, and restarts any other on
// the number.
//
// prints: using kernel threads: .*seccomp
#include "support/close_matrix.h"
#include "support/streams.h"
#include "support/transfer_calls.h"

enum { SIZE = 100, OLD_STREAM = 1, NEW_STREAM = 2 };

static struct test_case {
    const struct transfer_call *call;
    char name[128];
    int fds[2], new_peer;
    struct stream old_stream;
    long prefix_size; // how many bytes the call has received when it blocks
    long result;
    unsigned char bytes[SIZE];
} cases[ARRAY_SIZE(receive_calls) * CHANNEL_TYPE_COUNT * 3];
static int case_count;

static void add_case(const struct transfer_call *call, enum channel_type type, long prefix_size) {
    struct test_case *test = &cases[case_count++];
    *test =
        (struct test_case){.call = call, .old_stream = {OLD_STREAM}, .prefix_size = prefix_size};
    snprintf(test->name, sizeof test->name, "%s: %s on %s after %ld bytes", variant.name,
             call->name, channel_type_names[type], prefix_size);
    open_channel(type, test->fds);
    if (prefix_size)
        write_stream(test->fds[1], &test->old_stream, prefix_size);
}

static void receive_payload(int index) {
    struct test_case *test = &cases[index];
    announce_blocking();
    long count = test->call->transfer(test->fds[0], test->bytes, SIZE);
    test->result = count < 0 ? -errno : count;
}

static void close_descriptor(int index) {
    struct test_case *test = &cases[index];
    test->new_peer = close_and_reuse(test->fds[0]);
    if (variant.reuses_number)
        write_stream(test->new_peer, &(struct stream){NEW_STREAM}, SIZE);
}

static void check_result(struct test_case *test) {
    struct stream old_stream = {OLD_STREAM}, new_stream = {NEW_STREAM};
    bool is_interrupted = variant.runs_handler;
    bool is_restarted = is_interrupted && !test->prefix_size;
    long expected = is_restarted     ? (variant.reuses_number ? SIZE : -EBADF)
                    : is_interrupted ? test->prefix_size
                                     : SIZE;
    CHECK(test->result == expected, "%s: returned %ld, expected %ld", test->name, test->result,
          expected);
    if (expected > 0)
        verify_bytes(is_restarted ? &new_stream : &old_stream, test->bytes, expected, test->name);
    wait_for_hangup(test->fds[1], test->name);
    if (variant.reuses_number) {
        CHECK_EQ(close(test->new_peer), 0);
        read_stream(test->fds[0], &new_stream, SIZE_MAX, test->name);
        CHECK(new_stream.offset == SIZE, "%s: the new file gave %zu bytes", test->name,
              new_stream.offset);
    }
}

static void test_receives(void) {
    for (int i = 0; i < ARRAY_SIZE(receive_calls); i++) {
        const struct transfer_call *call = &receive_calls[i];
        for (int type = call->needs_socket ? CHANNEL_UNIX : CHANNEL_PIPE; type < CHANNEL_TYPE_COUNT;
             type++) {
            add_case(call, type, 0);
            if (call->waits_for_all) {
                add_case(call, type, 1);
                add_case(call, type, SIZE / 2); // ends with the first buffer or message
            }
        }
    }
    thread_group receivers = start_threads(case_count, receive_payload);
    close_under_blocked_calls(receivers, close_descriptor);
    for (struct test_case *test = cases; test < cases + case_count; test++)
        if (!variant.runs_handler) {
            CHECK(!has_hung_up(test->fds[1], 0), "%s released its file", test->name);
            write_stream(test->fds[1], &test->old_stream, SIZE - test->prefix_size);
        }
    join_threads(receivers);
    for (int i = 0; i < case_count; i++)
        check_result(&cases[i]);
}

int main(void) { run_close_matrix(test_receives); }
