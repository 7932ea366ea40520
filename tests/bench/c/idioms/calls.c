/* calls.c: calls that wait for no other thread. */
#include "idiom.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int file_fd, null_fd, epoll_fd, readable_pipe[2];
static FILE *log_stream;
static char *page;

static void open_files() {
    file_fd = create_memory_file(PAGE_BYTES);
    CHECK((null_fd = open("/dev/null", O_WRONLY)) >= 0 && (epoll_fd = epoll_create1(0)) >= 0);
    CHECK(!pipe(readable_pipe) && write(readable_pipe[1], "x", 1) == 1);
    CHECK(log_stream = fdopen(null_fd, "w"));
    page = map_memory(PAGE_BYTES, MAP_PRIVATE, -1);
}

static void get_parent_id(int) { CHECK(getppid() >= 0); }
static void get_thread_id(int) { CHECK(gettid() > 0); }
static void call_syscall_function(int) { CHECK(syscall(SYS_getppid) >= 0); }
static void get_cpu(int) { CHECK(sched_getcpu() >= 0); }
static void get_affinity(int) { CHECK(count_usable_cpus() > 0); }
static void get_thread_usage(int) { CHECK(!getrusage(RUSAGE_THREAD, &(struct rusage){})); }
static void get_process_usage(int) { CHECK(!getrusage(RUSAGE_SELF, &(struct rusage){})); }
static void get_random_bytes(int) { CHECK(getrandom((char[16]){}, 16, 0) == 16); }
static void read_monotonic_clock(int) { get_monotonic_ns(); }
static void read_thread_clock(int) { read_clock_ns(CLOCK_THREAD_CPUTIME_ID); }
static void read_process_clock(int) { read_clock_ns(CLOCK_PROCESS_CPUTIME_ID); }
static void set_thread_name(int) { CHECK(!pthread_setname_np(pthread_self(), "worker")); }
static void yield_cpu(int) { CHECK(!sched_yield()); }
static void sleep_50_us(int) { sleep_ns(50'000); }
static void sleep_1_ms(int) { sleep_ns(1'000'000); }
static void stat_path(int) { CHECK(!stat("/etc/passwd", &(struct stat){})); }
static void stat_descriptor(int) { CHECK(!fstat(file_fd, &(struct stat){})); }
static void get_status_flags(int) { CHECK(fcntl(readable_pipe[0], F_GETFL) >= 0); }
static void read_file(int) { CHECK(pread(file_fd, (char[256]){}, 256, 0) == 256); }
static void write_file(int) { CHECK(pwrite(file_fd, page, 256, 0) == 256); }
static void write_null(int) { CHECK(write(null_fd, page, 1) == 1); }
static void send_file(int) { CHECK(sendfile(null_fd, file_fd, &(off_t){}, 256) == 256); }
static void lock_file(int) { CHECK(!flock(file_fd, LOCK_EX) && !flock(file_fd, LOCK_UN)); }
static void duplicate_descriptor(int) { CHECK(!close(dup(file_fd))); }
static void create_socket(int) { CHECK(!close(socket(AF_INET, SOCK_STREAM, 0))); }
static void poll_empty_epoll(int) { CHECK(!epoll_wait(epoll_fd, &(struct epoll_event){}, 1, 0)); }

static void make_inline_syscall(int) {
    long result = SYS_getppid;
    asm volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
    CHECK(result >= 0);
}

static void poll_readable_pipe(int) {
    CHECK(poll(&(struct pollfd){readable_pipe[0], POLLIN}, 1, 1000) == 1);
}

static void select_readable_pipe(int) {
    fd_set fds = {};
    FD_SET(readable_pipe[0], &fds);
    CHECK(select(readable_pipe[0] + 1, &fds, nullptr, nullptr, &(struct timeval){1}) == 1);
}

static void register_with_epoll(int) {
    CHECK(!epoll_ctl(epoll_fd, EPOLL_CTL_ADD, readable_pipe[0], &(struct epoll_event){EPOLLIN}));
    CHECK(!epoll_ctl(epoll_fd, EPOLL_CTL_DEL, readable_pipe[0], nullptr));
}

static void read_first_line(const char *path) {
    FILE *stream = fopen(path, "r");
    CHECK(stream && fgets((char[128]){}, 128, stream) && !fclose(stream));
}

static void read_regular_stream(int) { read_first_line("/etc/passwd"); }
static void read_proc_status(int) { read_first_line("/proc/self/status"); }

static void list_directory(int) {
    DIR *directory = opendir("/");
    CHECK(directory && readdir(directory) && !closedir(directory));
}

static void log_line(int worker_index) {
    CHECK(fprintf(log_stream, "worker %d is done\n", worker_index) > 0 && !fflush(log_stream));
}

static void touch_and_unmap(char *mapping) {
    *mapping = 1;
    CHECK(!munmap(mapping, PAGE_BYTES));
}

static void map_anonymous_page(int) { touch_and_unmap(map_memory(PAGE_BYTES, MAP_PRIVATE, -1)); }
static void map_shared_page(int) { touch_and_unmap(map_memory(PAGE_BYTES, MAP_SHARED, file_fd)); }

static void protect_page(int) {
    CHECK(!mprotect(page, PAGE_BYTES, PROT_READ));
    CHECK(!mprotect(page, PAGE_BYTES, PROT_READ | PROT_WRITE));
}

static void discard_page(int) {
    *page = 1;
    CHECK(!madvise(page, PAGE_BYTES, MADV_DONTNEED));
}

const struct idiom call_idioms[] = {
    {"getppid", "a call that does almost nothing", get_parent_id, 1},
    {"gettid", "get the thread's id", get_thread_id, 1},
    {"syscall", "getppid through syscall()", call_syscall_function, 1},
    {"inline-syscall", "getppid by an inline instruction", make_inline_syscall, 1},
    {"getcpu", "sched_getcpu", get_cpu, 1},
    {"getaffinity", "sched_getaffinity", get_affinity, 1},
    {"getrusage", "the thread's resource usage", get_thread_usage, 1},
    {"getrusage-self", "the process's resource usage", get_process_usage, 1},
    {"getrandom", "16 random bytes", get_random_bytes, 1},
    {"clock-monotonic", "read the monotonic clock", read_monotonic_clock, 1},
    {"clock-thread", "read the thread's CPU clock", read_thread_clock, 1},
    {"clock-process", "read the process's CPU clock", read_process_clock, 1},
    {"setname", "set the thread's name", set_thread_name, 1},
    {"yield", "sched_yield, alone", yield_cpu, 1},
    {"yield-16", "sched_yield, 16 threads", yield_cpu, 16},
    {"sleep-50us", "the real duration of a 50 us sleep", sleep_50_us, 1},
    {"sleep-1ms", "the real duration of a 1 ms sleep", sleep_1_ms, 1},
    {"stat", "stat a path", stat_path, 1},
    {"fstat", "stat a descriptor", stat_descriptor, 1, open_files},
    {"fcntl", "F_GETFL on a pipe", get_status_flags, 1, open_files},
    {"pread", "read 256 cached bytes", read_file, 1, open_files},
    {"pwrite", "write 256 cached bytes", write_file, 1, open_files},
    {"write-null", "write to /dev/null", write_null, 1, open_files},
    {"sendfile", "sendfile to /dev/null", send_file, 1, open_files},
    {"flock", "lock and unlock a file", lock_file, 1, open_files},
    {"dup", "dup and close", duplicate_descriptor, 1, open_files},
    {"socket", "socket and close", create_socket, 1},
    {"poll-ready", "poll a readable pipe", poll_readable_pipe, 1, open_files},
    {"select-ready", "select a readable pipe", select_readable_pipe, 1, open_files},
    {"epoll-empty", "epoll_wait with a timeout of 0", poll_empty_epoll, 1, open_files},
    {"epoll-ctl", "add to an epoll set, and remove", register_with_epoll, 1, open_files},
    {"fopen", "fopen, fgets and fclose", read_regular_stream, 1},
    {"proc-status", "read /proc/self/status", read_proc_status, 1},
    {"opendir", "opendir, readdir and closedir", list_directory, 1},
    {"stdio-log", "fprintf and fflush, 16 threads", log_line, 16, open_files},
    {"mmap", "map, touch and unmap a page", map_anonymous_page, 1},
    {"mmap-shared", "map, touch and unmap a shared page", map_shared_page, 1, open_files},
    {"mprotect", "protect and unprotect a page", protect_page, 1, open_files},
    {"madvise", "touch and discard a page", discard_page, 1, open_files},
    {},
};
