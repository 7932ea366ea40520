// With threads running, new descriptors take every number in turn, right up to the limit. With the
// table full, a blocked read still outlives the close of its descriptor.
#include "harness.h"

enum { LIMIT = 5000 };
static int sockets[2];

static void read_socket(int i) {
    announce_blocking();
    CHECK_EQ(read_byte(sockets[0]), 'x');
}

int main(void) {
    struct rlimit limit;
    CHECK_EQ(getrlimit(RLIMIT_NOFILE, &limit), 0);
    if (limit.rlim_max < LIMIT + 100)
        SKIP("needs a higher hard limit on descriptors");
    set_soft_limit(RLIMIT_NOFILE, LIMIT);
    closefrom(3);
    open_unix_pair(sockets);
    thread_group group = start_threads(1, read_socket);
    wait_until_blocked(1);
    for (int fd = sockets[1] + 1; fd < LIMIT; fd++)
        CHECK_EQ(dup(2), fd);
    CHECK_ERRNO(dup(2), EMFILE);
    CHECK(!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur == LIMIT);
    CHECK_EQ(close(sockets[0]), 0);
    write_byte(sockets[1], 'x');
    join_threads(group);
}
