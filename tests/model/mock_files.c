#include "tests/model/mock_files.h"

#include "runtime/base/kernel.h"
#include "runtime/io/internal_fd.h"
#include "runtime/io/syscall_filter.h"

#include "tests/model/mock_kernel.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

constexpr int MAX_FILES = 8;
constexpr int MAX_ENTRIES = 8;
constexpr int FIRST_FD = 3;
constexpr int FIRST_INTERNAL_FD = 8;
constexpr int MAX_FDS = 16;

struct file {
    int references, unread, room, written;
    unsigned mode;
    char byte;
    bool is_wall_timer;
};

static PER_ACTIVATION struct file files[MAX_FILES];
static PER_ACTIVATION struct file *table[MAX_FDS];
static PER_ACTIVATION struct file *clock_timer;
static PER_ACTIVATION int file_count, internal_fds[MAX_FDS];

/* As in Linux, an entry is for a file and a number together, and lasts as long as the file. */
static PER_ACTIVATION struct entry {
    struct file *file;
    long fd, epoll_fd;
    epoll_data_t token;
    uint32_t events;
    bool edge;
} entries[MAX_ENTRIES];
static PER_ACTIVATION int entry_count;

PER_ACTIVATION unsigned mock_frontier;

static int install(struct file *file, int lowest) {
    while (table[lowest])
        require(++lowest < MAX_FDS);
    table[lowest] = file;
    file->references++;
    return lowest;
}

static int create(int lowest) {
    require(file_count < MAX_FILES);
    files[file_count].mode = S_IFSOCK;
    return install(&files[file_count++], lowest);
}

struct file *file_open(int *fd) {
    before_atomic();
    return table[*fd = create(FIRST_FD)];
}

int file_references(const struct file *file) { return file->references; }

int file_count_written(const struct file *file) { return file->written; }

void file_set_mode(struct file *file, unsigned mode) { file->mode = mode; }

static void raise_edge(const struct file *file) {
    for (struct entry *entry = entries; entry < entries + entry_count; entry++)
        entry->edge |= entry->file == file;
}

static void add_byte(struct file *file, char byte) {
    file->unread++;
    file->byte = byte;
    raise_edge(file);
}

void file_add_room(struct file *file) {
    before_atomic();
    file->room++;
    raise_edge(file);
}

void file_receive(struct file *file, char byte) {
    before_atomic();
    add_byte(file, byte);
}

void files_note_clock_set(void) {
    if (clock_timer)
        add_byte(clock_timer, 0);
}

static bool has_bytes(const void *file) { return ((const struct file *)file)->unread; }

static long take_byte(struct file *file, char *byte, bool blocking) {
    if (!file)
        return -EBADF;
    if (blocking)
        task_wait(has_bytes, file, NEVER);
    if (!file->unread)
        return -EAGAIN;
    file->unread--;
    *byte = file->byte;
    return 1;
}

static bool has_room(const void *file) { return ((const struct file *)file)->room; }

/* Like Linux, it resolves the number once, and a signal ends it with what it has written. */
static long send_bytes(struct file *file, long count, long flags) {
    if (!file)
        return -EBADF;
    long sent = 0;
    for (; sent < count; sent++) {
        if (flags & MSG_DONTWAIT ? !file->room : !wait_unless_kicked(has_room, file))
            return sent ?: flags & MSG_DONTWAIT ? -EAGAIN : -EINTR;
        file->room--;
        file->written++;
    }
    return sent;
}

static long close_number(long fd) {
    table[fd]->references--;
    table[fd] = nullptr;
    return 0;
}

static long control(long epoll_fd, long operation, long fd, const struct epoll_event *event) {
    struct entry *found = nullptr;
    if (!table[fd])
        return -EBADF;
    for (struct entry *entry = entries; entry < entries + entry_count; entry++)
        if (entry->file == table[fd] && entry->fd == fd && entry->epoll_fd == epoll_fd)
            found = entry;
    if ((operation == EPOLL_CTL_ADD) != !found)
        return found ? -EEXIST : -ENOENT;
    require(found || entry_count < MAX_ENTRIES);
    *(found ?: &entries[entry_count++]) =
        operation == EPOLL_CTL_DEL
            ? (struct entry){}
            : (struct entry){table[fd], fd, epoll_fd, event->data, event->events, true};
    return 0;
}

static bool any_reportable(const void *epoll_fd);

/* An edge whose readiness has gone meanwhile is not reported. Only a nested set is one-shot. */
static uint32_t get_reportable_events(const struct entry *entry) {
    if (!entry->edge || !entry->file->references)
        return 0;
    if (entry->events & EPOLLONESHOT)
        return any_reportable(&entry->fd) ? EPOLLIN : 0;
    return entry->events &
           ((entry->file->unread ? EPOLLIN : 0) | (entry->file->room ? EPOLLOUT : 0));
}

static bool any_reportable(const void *epoll_fd) {
    for (struct entry *entry = entries; entry < entries + entry_count; entry++)
        if (entry->epoll_fd == *(const long *)epoll_fd && get_reportable_events(entry))
            return true;
    return false;
}

static long await_events(long epoll_fd, struct epoll_event *events, nanos timeout) {
    long count = 0;
    if (timeout)
        task_wait(any_reportable, &epoll_fd, deadline_after(timeout));
    for (struct entry *entry = entries; entry < entries + entry_count; entry++) {
        if (entry->epoll_fd != epoll_fd)
            continue;
        uint32_t found = get_reportable_events(entry);
        if (found)
            events[count++] = (struct epoll_event){found, entry->token};
        entry->edge &= !found && entry->events & EPOLLONESHOT;
    }
    return count;
}

static long get_socket_option(long name, int *value) {
    if (name != SO_DOMAIN && name != SO_TYPE && name != SO_PROTOCOL)
        return -ENOPROTOOPT;
    *value = name == SO_DOMAIN ? AF_INET : name == SO_TYPE ? SOCK_STREAM : 0;
    return 0;
}

typeof(runtime_mode) runtime_mode = MODE_ACTIVE;

bool filter_allows(enum call_group group) { return true; }

long mock_file_call(long number, const long arguments[6]) {
    static char message[64];
    long fd = arguments[0];
    switch (number) {
    case SYS_epoll_create1:
    case SYS_eventfd2:
        return create(FIRST_INTERNAL_FD);
    case SYS_timerfd_create:
        fd = create(FIRST_INTERNAL_FD);
        table[fd]->is_wall_timer = arguments[0] == CLOCK_REALTIME;
        return fd;
    case SYS_timerfd_settime:
        if (table[fd]->is_wall_timer &&
            arguments[1] == (TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET))
            clock_timer = table[fd];
        return 0;
    case SYS_epoll_ctl:
        return control(fd, arguments[1], arguments[2], (struct epoll_event *)arguments[3]);
    case SYS_epoll_wait:
        return await_events(fd, (struct epoll_event *)arguments[1], arguments[3] ? NEVER : 0);
    case SYS_epoll_pwait2:
        return await_events(fd, (struct epoll_event *)arguments[1],
                            nanos_from(*(struct timespec *)arguments[3]));
    case SYS_write:
        return add_byte(table[fd], 0), arguments[2];
    case SYS_read:
    case SYS_recvfrom:
        return take_byte(table[fd], (char *)arguments[1], number == SYS_read);
    case SYS_sendto:
        return send_bytes(table[fd], arguments[2], arguments[3]);
    case SYS_sendmsg:
        return send_bytes(table[fd], (long)((struct msghdr *)arguments[1])->msg_iov->iov_len,
                          arguments[2]);
    case SYS_fstat:
        return table[fd] ? ((struct stat *)arguments[1])->st_mode = table[fd]->mode, 0 : -EBADF;
    case SYS_dup2:
        close_number(arguments[1]);
        return install(table[fd], (int)arguments[1]);
    case SYS_close:
        return table[fd] ? close_number(fd) : -EBADF;
    case SYS_getsockopt: /* a TCP socket, with no option set */
        return get_socket_option(arguments[2], (int *)arguments[3]);
    case SYS_fcntl: /* no flag is set */
    case SYS_poll:  /* and there is no error */
        return 0;
    default:
        snprintf(message, sizeof message, "system call %ld has no mock", number);
        fail(message);
    }
}

/* In place of internal_fd.c. Our descriptors never have to move here. */

bool internal_fds_open(bool (*open_descriptors)(void)) { return open_descriptors(); }
bool internal_fd_adopt(enum internal_fd which, long fd) {
    return internal_fds[which] = (int)fd, true;
}
int internal_fd_acquire(enum internal_fd which) { return internal_fds[which] ?: -1; }
int internal_fd_acquire_second(enum internal_fd which) { return internal_fd_acquire(which); }
unsigned internal_fds_get_frontier(void) { return mock_frontier; }
bool internal_fds_have_room(void) { return true; }
void internal_fd_release(void) {}
bool is_internal_fd(long fd) { return fd >= FIRST_INTERNAL_FD; }
void internal_fds_keep_clear_of(long fd) {}
void internal_fd_close(int fd) { kernel(close, fd); }
bool internal_fds_have_duplicates(void) { return false; } /* that would have to move */
unsigned internal_fd_find(unsigned first, unsigned end) { return end; }
bool internal_fd_vacate(int fd) { fail("the program has taken a number of ours"); }

long internal_fd_duplicate(int fd, enum placement placement) {
    before_atomic();
    return table[fd] ? install(table[fd], FIRST_INTERNAL_FD) : -EBADF;
}
