// When a byte and a cancellation reach a reader together, the cancellation is never lost. From
// glibc 2.41 neither is the byte: it was returned, or it is still in the socket.
#include "harness.h"
#include <gnu/libc-version.h>

enum { ROUND_COUNT = 2000 };
static int sockets[2], received_count;

static void read_forever(int i) {
    for (;;)
        received_count += read_byte(sockets[0]) == 'x';
}

int main(void) {
    int unread_count = 0;
    open_unix_pair(sockets);
    for (int round = 0; round < ROUND_COUNT; round++) {
        char byte;
        thread_group group = start_threads(1, read_forever);
        if (round % 2)
            usleep(20);
        write_byte(sockets[1], 'x');
        cancel_threads(group);
        unread_count += recv(sockets[0], &byte, 1, MSG_DONTWAIT) == 1;
    }
    if (strverscmp(gnu_get_libc_version(), "2.41") >= 0)
        CHECK_EQ(received_count + unread_count, ROUND_COUNT);
}
