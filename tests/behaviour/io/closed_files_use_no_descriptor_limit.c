// A file that only a blocked call keeps open does not count against RLIMIT_NOFILE, whether the soft
// limit is below the hard one or equal to it, and whether the table fills before the closes or
// after them. The calls still complete on their files.
//
// may print: using kernel threads: .*descriptor
#include "support/close_methods.h"
#include "support/streams.h"

enum { SOFT_LIMIT = 256, SIZE = 32 << 10, MAX_CALLERS = 100 };

static const struct test_case {
    int caller_count;
    rlim_t hard_limit;
    bool fills_table_first;
} cases[] = {
    {16, 2 * SOFT_LIMIT, false},
    {16, 2 * SOFT_LIMIT, true},
    {MAX_CALLERS, 2 * SOFT_LIMIT, false},
    {MAX_CALLERS, 2 * SOFT_LIMIT, true},
    {16, SOFT_LIMIT + 8, false},
    {16, SOFT_LIMIT + 8, true},
    {16, SOFT_LIMIT, false},
    {16, SOFT_LIMIT, true},
    {MAX_CALLERS, SOFT_LIMIT, false},
    {MAX_CALLERS, SOFT_LIMIT, true},
};

static const struct test_case *test;
static enum close_method method;
static char context[128];
static int pairs[MAX_CALLERS][2];

// Even callers read, and odd ones write more than the buffer holds.
static void transfer_stream(int index) {
    announce_blocking();
    if (index % 2)
        write_stream(pairs[index][1], &(struct stream){index}, SIZE);
    else
        CHECK(read_stream(pairs[index][0], &(struct stream){index}, 1, context) == 1, "%s",
              context);
}

static int fill_table(void) {
    int opened_count = 0;
    while (open("/dev/null", O_RDWR) >= 0)
        opened_count++;
    CHECK_EQ(errno, EMFILE);
    return opened_count;
}

static void check_limit(void) {
    int count = test->caller_count, opened_count = 0;
    CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){SOFT_LIMIT, test->hard_limit}), 0);
    for (int i = 0; i < count; i++)
        open_channel(CHANNEL_UNIX, pairs[i]);
    thread_group callers = start_threads(count, transfer_stream);
    wait_until_blocked(count);
    if (test->fills_table_first)
        opened_count += fill_table();
    for (int i = 0; i < count; i++) {
        int fd = pairs[i][i % 2];
        if (method == BY_DUP2)
            opened_count += dup2(STDIN_FILENO, fd) == fd;
        else
            close_by_method(method, fd, -1);
    }
    opened_count += fill_table();

    // At the hard limit, vtshim keeps its three internal descriptors for more than 64 threads.
    int reserved_count =
        is_parking_expected() && count > 64 && test->hard_limit == SOFT_LIMIT ? 3 : 0;
    int expected = SOFT_LIMIT - 3 - count;
    CHECK(opened_count <= expected && opened_count >= expected - reserved_count,
          "%s: opened %d descriptors, expected %d", context, opened_count, expected);
    for (int i = 0; i < count; i++)
        if (i % 2)
            CHECK(read_stream(pairs[i][0], &(struct stream){i}, SIZE_MAX, context) == SIZE, "%s",
                  context);
        else
            CHECK(write(pairs[i][1], &(char){get_stream_byte(i, 0)}, 1) == 1, "%s", context);
    join_threads(callers);
}

int main(void) {
    pid_t children[ARRAY_SIZE(cases) * (BY_DUP2 + 1)];
    int failure_count = 0;
    closefrom(3);
    set_signal_handler(SIGPIPE, SIG_IGN, 0);
    for (int i = 0; i < ARRAY_SIZE(children); i++) {
        test = &cases[i % ARRAY_SIZE(cases)];
        method = i / ARRAY_SIZE(cases);
        snprintf(context, sizeof context, "%s, %d callers, hard limit %d, table filled %s",
                 close_method_names[method], test->caller_count, (int)test->hard_limit,
                 test->fills_table_first ? "first" : "last");
        children[i] = start_child(check_limit);
    }
    for (int i = 0; i < ARRAY_SIZE(children); i++)
        failure_count += reap_child(children[i]) != 0;
    CHECK(!failure_count, "%d of %d cases failed", failure_count, ARRAY_SIZE(children));
}
