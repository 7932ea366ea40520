// read and write work under an inherited seccomp filter that refuses, with any error, one system
// call that the program never makes.
#include "support/filters.h"
#include <sys/eventfd.h>

enum { SIZE = 1 << 20 }; // more than a pipe or a socket holds

static int channels[2][2], event_fd;
static char payload[SIZE];

static void respond(int index) {
    eventfd_t value;
    announce_blocking();
    CHECK(!eventfd_read(event_fd, &value) && value == 1);
    CHECK_EQ(write(channels[index][1], payload, SIZE), SIZE);
}

static void transfer_through_each_channel(void) {
    start_idle_threads(1);
    CHECK(!pipe(channels[0]) && (event_fd = eventfd(0, EFD_SEMAPHORE)) >= 0);
    open_unix_pair(channels[1]);
    thread_group responders = start_threads(2, respond);
    wait_until_blocked(2);
    CHECK_EQ(eventfd_write(event_fd, 2), 0);
    for (int i = 0; i < 2; i++)
        for (long total = 0, count; total < SIZE; total += count)
            CHECK((count = read(channels[i][0], payload, SIZE)) > 0);
    join_threads(responders);
}

static pid_t start_under_filter(int number, int error) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    pid_t child = fork_checked();
    if (!child) {
        CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        CHECK_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                       &(struct sock_fprog){ARRAY_SIZE(rules), rules}),
                 0);
        CHECK_EQ(execl("/proc/self/exe", "filtered", "filtered", nullptr), 0);
    }
    return child;
}

int main(int argc, char **argv) {
    static const int numbers[] = {SYS_preadv2, SYS_pwritev2,   SYS_recvfrom, SYS_sendto,
                                  SYS_sendmsg, SYS_getsockopt, SYS_vmsplice, SYS_ioctl};
    static const int errors[] = {EPERM, EAGAIN, EBADF};
    pid_t children[ARRAY_SIZE(numbers)][ARRAY_SIZE(errors)];
    if (argc > 1) {
        transfer_through_each_channel();
        return 0;
    }
    for (int i = 0; i < ARRAY_SIZE(numbers); i++)
        for (int k = 0; k < ARRAY_SIZE(errors); k++)
            children[i][k] = start_under_filter(numbers[i], errors[k]);
    for (int i = 0; i < ARRAY_SIZE(numbers); i++)
        for (int k = 0; k < ARRAY_SIZE(errors); k++)
            CHECK(!reap_child(children[i][k]), "call %d refused with %d", numbers[i], errors[k]);
}
