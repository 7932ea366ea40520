// Bad pointers, descriptors and values get the kernel's error from a thread, never a crash.
#include "harness.h"
#include <linux/futex.h>
#include <sys/epoll.h>

enum { SIGSET_BYTES = 8, CLOSED_FD = 900 };

static void check_pointers(void *bad_pointer, int readable, int writable) {
    int word = 0;
    CHECK_ERRNO(read(readable, bad_pointer, 1), EFAULT);
    CHECK_ERRNO(write(writable, bad_pointer, 1), EFAULT);
    CHECK_ERRNO(nanosleep(bad_pointer, NULL), EFAULT);
    CHECK_ERRNO(connect(open_socket(AF_INET, SOCK_STREAM), (struct sockaddr *)bad_pointer,
                        sizeof(struct sockaddr_in)),
                EFAULT);
    CHECK_ERRNO(syscall(SYS_readv, readable, bad_pointer, 1), EFAULT);
    CHECK_ERRNO(syscall(SYS_writev, writable, bad_pointer, 1), EFAULT);
    CHECK_ERRNO(syscall(SYS_recvmsg, readable, bad_pointer, 0), EFAULT);
    CHECK_ERRNO(syscall(SYS_sendmsg, writable, bad_pointer, 0), EFAULT);
    CHECK_ERRNO(syscall(SYS_poll, bad_pointer, 1, -1), EFAULT);
    CHECK_ERRNO(syscall(SYS_ppoll, NULL, 0, bad_pointer, NULL, SIGSET_BYTES), EFAULT);
    CHECK_ERRNO(syscall(SYS_ppoll, NULL, 0, NULL, bad_pointer, SIGSET_BYTES), EFAULT);
    CHECK_ERRNO(syscall(SYS_select, 1, bad_pointer, NULL, NULL, NULL), EFAULT);
    CHECK_ERRNO(syscall(SYS_pselect6, 0, NULL, NULL, NULL, NULL, bad_pointer), EFAULT);
    CHECK_ERRNO(syscall(SYS_futex, bad_pointer, FUTEX_WAIT_PRIVATE, 0, NULL), EFAULT);
    CHECK_ERRNO(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, bad_pointer), EFAULT);
    CHECK_ERRNO(syscall(SYS_rt_sigaction, SIGUSR1, bad_pointer, NULL, SIGSET_BYTES), EFAULT);
    CHECK_ERRNO(syscall(SYS_rt_sigprocmask, SIG_BLOCK, bad_pointer, NULL, SIGSET_BYTES), EFAULT);
    CHECK_ERRNO(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, bad_pointer, SIGSET_BYTES), EFAULT);
    CHECK_ERRNO(syscall(SYS_rt_sigpending, bad_pointer, SIGSET_BYTES), EFAULT);
    CHECK_ERRNO(syscall(SYS_rt_sigsuspend, bad_pointer, SIGSET_BYTES), EFAULT);
    CHECK_ERRNO(syscall(SYS_rt_sigtimedwait, bad_pointer, NULL, NULL, SIGSET_BYTES), EFAULT);
    CHECK_ERRNO(syscall(SYS_sigaltstack, bad_pointer, NULL), EFAULT);
    CHECK_ERRNO(syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, bad_pointer), EFAULT);
    CHECK_ERRNO(syscall(SYS_getrusage, RUSAGE_THREAD, bad_pointer), EFAULT);
    CHECK_ERRNO(prctl(PR_SET_NAME, bad_pointer), EFAULT);
    CHECK_ERRNO(prctl(PR_GET_NAME, bad_pointer), EFAULT);
}

static void check_descriptors(int socket) {
    struct pollfd closed = {CLOSED_FD, POLLIN};
    fd_set set = {0};
    char byte;
    FD_SET(socket + 9, &set);
    CHECK_ERRNO(select(socket + 10, &set, NULL, NULL, NULL), EBADF);
    CHECK_ERRNO(read(CLOSED_FD, &byte, 1), EBADF);
    CHECK_ERRNO(read(-1, &byte, 1), EBADF);
    CHECK_ERRNO(write(INT32_MAX, "x", 1), EBADF);
    CHECK_ERRNO(syscall(SYS_read, socket, &byte, INT64_MAX), EFAULT);
    CHECK(poll(&closed, 1, -1) == 1 && closed.revents == POLLNVAL);
    CHECK_ERRNO(accept(socket, NULL, NULL), EINVAL);
    CHECK_ERRNO(epoll_wait(socket, &(struct epoll_event){0}, 1, -1), EINVAL);
}

static void check_values(void) {
    sigset_t set = make_signal_set(SIGUSR1);
    CHECK_ERRNO(nanosleep(&(struct timespec){0, 1000000000}, NULL), EINVAL);
    CHECK_ERRNO(nanosleep(&(struct timespec){-1, 0}, NULL), EINVAL);
    CHECK_ERRNO(syscall(SYS_rt_sigprocmask, 99, &set, NULL, SIGSET_BYTES), EINVAL);
    CHECK_ERRNO(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &set, NULL, 4), EINVAL);
    CHECK_ERRNO(sigaltstack(&(stack_t){.ss_sp = &set, .ss_size = sizeof set}, NULL), ENOMEM);
    CHECK_ERRNO(syscall(9999), ENOSYS);
    CHECK_ERRNO(syscall(-1), ENOSYS);
}

static void check_all_arguments(int i) {
    int sockets[2];
    closefrom(3);
    open_unix_pair(sockets);
    write_byte(sockets[1], 'x');
    check_descriptors(sockets[0]);
    check_values();
    check_pointers((void *)8, sockets[0], sockets[1]);
    check_pointers(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), sockets[0],
                   sockets[1]);
}

int main(void) { run_in_thread(check_all_arguments); }
