// Every number that the program has not opened is closed, for every call, and /proc lists none
// of them. That holds too while a call is blocked on a descriptor that has been closed.
#include "harness.h"
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/sendfile.h>

enum { FD_COUNT = FD_SETSIZE };
static int reader_sockets[2], pair[2], epoll_fd, last_open_fd;
static char thread_directory[48];

static void read_socket(int i) {
    snprintf(thread_directory, sizeof thread_directory, "/proc/self/task/%d/fd", gettid());
    announce_blocking();
    CHECK_EQ(read_byte(reader_sockets[0]), 'x');
}

static int send_descriptor(int fd, int in_batch) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct iovec byte = {"x", 1};
    struct mmsghdr entry = {.msg_hdr = {NULL, 0, &byte, 1, control, sizeof control}};
    struct cmsghdr *header = CMSG_FIRSTHDR(&entry.msg_hdr);
    *header = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &fd, sizeof fd);
    return in_batch ? sendmmsg(pair[0], &entry, 1, 0) : (int)sendmsg(pair[0], &entry.msg_hdr, 0);
}

static void check_calls(int fd) {
    struct stat status;
    char bytes[8] = {1};
    fd_set set;
    CHECK_ERRNO(fstat(fd, &status), EBADF);
    CHECK_ERRNO(syscall(SYS_fstat, fd, &status), EBADF);
    CHECK_ERRNO(read(fd, bytes, sizeof bytes), EBADF);
    CHECK_ERRNO(write(fd, bytes, sizeof bytes), EBADF);
    CHECK_ERRNO(lseek(fd, 0, SEEK_CUR), EBADF);
    CHECK_ERRNO(shutdown(fd, SHUT_RDWR), EBADF);
    CHECK_ERRNO(fcntl(fd, F_GETFD), EBADF);
    CHECK_ERRNO(openat(fd, "file", O_RDONLY), EBADF);
    CHECK_EQ(fstatat(fd, "/", &status, 0), 0);
    CHECK_ERRNO(sendfile(pair[0], fd, NULL, 1), EBADF);
    CHECK_ERRNO(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0), EBADF);
    CHECK_ERRNO(epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN}), EBADF);
    CHECK_ERRNO(epoll_wait(fd, &(struct epoll_event){0}, 1, 0), EBADF);
    CHECK_ERRNO(send_descriptor(fd, 0), EBADF);
    CHECK_ERRNO(send_descriptor(fd, 1), EBADF);
    FD_ZERO(&set);
    FD_SET(fd, &set);
    CHECK_ERRNO(select(fd + 1, NULL, &set, NULL, &(struct timeval){0}), EBADF);
}

static void check_paths(int fd) {
    static const char *const directories[] = {"/proc/self/fd", "/proc/self/fdinfo", "/dev/fd"};
    char thread_path[64];
    snprintf(thread_path, sizeof thread_path, "%s/%d", thread_directory, fd);
    CHECK_ERRNO(lstat(thread_path, &(struct stat){0}), ENOENT);
    for (int i = 0; i < ARRAY_SIZE(directories); i++) {
        char path[64];
        snprintf(path, sizeof path, "%s/%d", directories[i], fd);
        CHECK_ERRNO(lstat(path, &(struct stat){0}), ENOENT);
        CHECK_ERRNO(open(path, O_RDONLY | O_NONBLOCK), ENOENT);
    }
}

static void check_poll(int timeout) {
    static struct pollfd entries[FD_COUNT];
    int count = 0;
    entries[count++] = (struct pollfd){-1, POLLIN};
    for (int fd = last_open_fd + 1; fd < FD_COUNT; fd++)
        entries[count++] = (struct pollfd){fd, POLLIN};
    CHECK_EQ(poll(entries, count, timeout), count - 1);
    for (int i = 1; i < count; i++) {
        CHECK_EQ(entries[i].revents, POLLNVAL);
        CHECK_EQ(poll(&entries[i], 1, timeout), 1);
    }
}

// `buffer_size` holds either one entry or all of them.
static void check_listing(const char *path, int number, size_t buffer_size) {
    _Alignas(struct dirent64) char entries[4096];
    int directory = open(path, O_RDONLY | O_DIRECTORY), count = 0;
    for (long length; (length = syscall(number, directory, entries, buffer_size)) > 0;)
        for (long offset = 0; offset < length;
             offset += ((struct dirent64 *)(entries + offset))->d_reclen)
            count++;
    CHECK_EQ(count, 2 + last_open_fd + 1); // the directory has taken the closed number
    for (int fd = last_open_fd + 1; fd < FD_COUNT; fd++) {
        char name[16];
        snprintf(name, sizeof name, "%d", fd);
        CHECK_ERRNO(faccessat(directory, name, F_OK, AT_SYMLINK_NOFOLLOW), ENOENT);
    }
    close(directory);
}

// Files with numeric names outside /proc are not filtered.
static void check_ordinary_directory(void) {
    char path[] = "/tmp/numbers-XXXXXX", name[16];
    CHECK(mkdtemp(path) && !chdir(path));
    for (int number = FD_COUNT - 8; number < FD_COUNT; number++)
        CHECK(snprintf(name, sizeof name, "%d", number) && !mkdir(name, 0700));
    DIR *directory = opendir(".");
    for (struct dirent *entry; (entry = readdir(directory));)
        CHECK(entry->d_name[0] == '.' || (!access(entry->d_name, F_OK) && !rmdir(entry->d_name)));
    CHECK(!closedir(directory) && !rmdir(path));
}

int main(void) {
    closefrom(3);
    close(dup2(2, FD_COUNT - 1)); // select looks only as far as the table has grown
    open_unix_pair(reader_sockets);
    open_unix_pair(pair);
    last_open_fd = epoll_fd = epoll_create1(0);
    thread_group group = start_threads(1, read_socket);
    wait_until_blocked(1);
    close(reader_sockets[0]);
    for (int fd = last_open_fd + 1; fd < FD_COUNT; fd++) {
        check_calls(fd);
        check_paths(fd);
    }
    check_poll(0);
    check_poll(-1);
    check_listing("/proc/self/fd", SYS_getdents64, 4096);
    check_listing("/proc/self/fdinfo", SYS_getdents, 32);
    check_listing("/proc/thread-self/fd", SYS_getdents64, 24);
    check_ordinary_directory();
    write_byte(reader_sockets[1], 'x');
    join_threads(group);
}
