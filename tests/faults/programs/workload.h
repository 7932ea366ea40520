// Exercises each subsystem of vtshim, and checks every result. It accepts the errors that Linux
// returns when a resource is exhausted, counts them in `resource_error_count`, and continues.
#pragma once
#include "harness.h"
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/epoll.h>
#include <sys/select.h>

enum { WORKER_COUNT = 8, STREAM_SIZE = 1 << 18 };

static int resource_error_count;

// What each worker shares with main. Descriptors are created early, since they may run out.
static struct worker {
    pthread_t thread;
    int tcp[2], pipe[2], epoll;
    int signal_count, is_ready;
} workers[WORKER_COUNT];
static __thread struct worker *current_worker;
static struct sockaddr_in listener_address;
static int listener;
static sem_t *never_posted;

static inline bool record_resource_error(int error, int allowed_error) {
    CHECK(!error || error == allowed_error, "error %d", error);
    ADD(resource_error_count, error != 0);
    return error != 0;
}

static inline void wait_until_ready(struct worker *worker) {
    WAIT_UNTIL(LOAD(worker->is_ready));
    sleep_ms(1);
}

// Streams: more than the buffers hold, sent over TCP and echoed over a pipe.

static char pattern[STREAM_SIZE];

static inline void echo_stream(void) {
    static char copies[WORKER_COUNT][STREAM_SIZE];
    char *copy = copies[current_worker - workers];
    CHECK_EQ(recv(current_worker->tcp[0], copy, STREAM_SIZE, MSG_WAITALL), STREAM_SIZE);
    CHECK_EQ(write(current_worker->pipe[1], copy, STREAM_SIZE), STREAM_SIZE);
}

static inline void check_stream(struct worker *worker) {
    char chunk[16384];
    CHECK_EQ(write(worker->tcp[1], pattern, STREAM_SIZE), STREAM_SIZE);
    for (long offset = 0, size; offset < STREAM_SIZE; offset += size) {
        size = read(worker->pipe[0], chunk, sizeof chunk);
        CHECK(size > 0);
        CHECK_EQ(memcmp(chunk, pattern + offset, size), 0);
    }
}

// Connections.

static inline void connect_to_main(void) {
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    int is_connecting = !record_resource_error(fd < 0 ? errno : 0, EMFILE);
    if (is_connecting) {
        CHECK_EQ(connect(fd, (struct sockaddr *)&listener_address, sizeof listener_address), 0);
        write_byte(fd, 'c');
        close(fd);
    }
    write_byte(current_worker->pipe[1], (char)is_connecting);
}

static inline void accept_connection(struct worker *worker) {
    if (!read_byte(worker->pipe[0]))
        return;
    int fd = accept(listener, NULL, NULL);
    if (record_resource_error(fd < 0 ? errno : 0, EMFILE))
        return;
    CHECK_EQ(read_byte(fd), 'c');
    close(fd);
}

// Multiplexers.

static inline void receive_three_bytes(void) {
    int fd = current_worker->pipe[0];
    fd_set set = {0};
    FD_SET(fd, &set);
    CHECK_EQ(poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1), 1);
    write_byte(current_worker->tcp[0], read_byte(fd));
    CHECK_EQ(select(fd + 1, &set, NULL, NULL, NULL), 1);
    write_byte(current_worker->tcp[0], read_byte(fd));
    CHECK_EQ(epoll_wait(current_worker->epoll, &(struct epoll_event){0}, 1, -1), 1);
    write_byte(current_worker->tcp[0], read_byte(fd));
}

static inline void send_three_bytes(struct worker *worker) {
    for (char byte = 0; byte < 3; byte++) {
        usleep(300);
        write_byte(worker->pipe[1], byte);
        CHECK_EQ(read_byte(worker->tcp[1]), byte);
    }
}

// Timers and pins. A wait on shared memory pins its carrier.

static inline void wait_for_timeouts(void) {
    long start_ms = get_time_ms();
    sleep_ms(2);
    struct timespec deadline = get_deadline(CLOCK_REALTIME, 3000);
    CHECK_ERRNO(sem_timedwait(never_posted, &deadline), ETIMEDOUT);
    CHECK(get_time_ms() - start_ms >= 5);
    CHECK_EQ(getrusage(RUSAGE_THREAD, &(struct rusage){0}), 0);
}

// A call from outside libc is trapped, and must keep the vector registers while it sleeps.
static inline void sleep_by_raw_syscall(void) {
    long result = SYS_nanosleep;
    double value = 0.5 + (double)(current_worker - workers);
    __asm__ volatile("syscall"
                     : "+a"(result), "+x"(value)
                     : "D"(&(struct timespec){0, 1000000}), "S"(0L)
                     : "rcx", "r11", "memory");
    CHECK(result == 0 && value == 0.5 + (double)(current_worker - workers));
}

// Binding. The kernel allocates a mask for this call, so it may lack memory too.

static inline void restrict_to_one_cpu(void) {
    cpu_set_t cpus = {0};
    int cpu = sched_getcpu();
    CPU_SET(cpu, &cpus);
    if (record_resource_error(sched_setaffinity(0, sizeof cpus, &cpus) ? errno : 0, ENOMEM))
        return;
    sleep_ms(1);
    CHECK_EQ(sched_getcpu(), cpu);
}

// Signals: one for a running thread, one for a blocked one, and one for the process.

static inline void count_signal(int sig) { ADD(current_worker->signal_count, 1); }

static inline void receive_signals(void) {
    sigset_t suspend_mask = {0};
    sigset_t process_signals = make_signal_set(SIGUSR2);
    STORE(current_worker->is_ready, 1);
    while (!LOAD(current_worker->signal_count))
        sched_yield();
    mask_signal(SIG_BLOCK, SIGUSR1);
    write_byte(current_worker->pipe[1], 's');
    sigaddset(&suspend_mask, SIGUSR2);
    CHECK_ERRNO(sigsuspend(&suspend_mask), EINTR);
    CHECK_EQ(LOAD(current_worker->signal_count), 2);
    write_byte(current_worker->pipe[1], 's');
    CHECK_EQ(sigwaitinfo(&process_signals, NULL), SIGUSR2);
    write_byte(current_worker->pipe[1], 's');
}

static inline void send_signals(struct worker *worker) {
    wait_until_ready(worker);
    for (int i = 0; i < 3; i++) {
        CHECK_EQ(i < 2 ? pthread_kill(worker->thread, SIGUSR1) : kill(getpid(), SIGUSR2), 0);
        CHECK_EQ(read_byte(worker->pipe[0]), 's');
    }
}

// Cancellation.

static inline void block_forever(void) {
    STORE(current_worker->is_ready, 1);
    read_byte(current_worker->pipe[0]);
    CHECK(false, "read returned before the cancellation");
}

static inline void cancel_worker(struct worker *worker) {
    wait_until_ready(worker);
    CHECK_EQ(pthread_cancel(worker->thread), 0);
}

// Stacks: each has its guard, and the memory below cannot be read.

static inline void probe_guard(void) {
    pthread_attr_t attributes;
    void *stack_bottom;
    size_t size;
    if (record_resource_error(pthread_getattr_np(pthread_self(), &attributes), ENOMEM))
        return;
    CHECK_EQ(pthread_attr_getstack(&attributes, &stack_bottom, &size), 0);
    CHECK_ERRNO(write(current_worker->pipe[1], (char *)stack_bottom - 1, 1), EFAULT);
    pthread_attr_destroy(&attributes);
}

// Processes.

static inline void fork_child(void) {
    pid_t pid = fork();
    if (!pid)
        _exit(7);
    if (!record_resource_error(pid < 0 ? errno : 0, errno == ENOMEM ? ENOMEM : EAGAIN))
        CHECK_EQ(reap_child(pid), 7);
}

// A seccomp filter, for which vtshim must move every thread to a kernel thread.

static inline void wait_for_filter(void) {
    CHECK_EQ(read_byte(current_worker->pipe[0]), 'f');
    fork_child();
}

static inline void install_filter(struct worker *worker) {
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    if (worker == workers) {
        int failed = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
                     prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow});
        record_resource_error(failed ? errno : 0, ENOMEM);
    }
    write_byte(worker->pipe[1], 'f');
}

static const struct phase {
    void (*run_in_worker)(void);
    void (*run_in_main)(struct worker *);
} phases[] = {
    {echo_stream, check_stream},
    {connect_to_main, accept_connection},
    {receive_three_bytes, send_three_bytes},
    {wait_for_timeouts, NULL},
    {sleep_by_raw_syscall, NULL},
    {restrict_to_one_cpu, NULL},
    {receive_signals, send_signals},
    {block_forever, cancel_worker},
    {probe_guard, NULL},
    {fork_child, NULL},
};
static const struct phase *current_phase;

static inline void *run_worker(void *worker) {
    current_worker = worker;
    current_phase->run_in_worker();
    return NULL;
}

static inline int start_worker(struct worker *worker) {
    pthread_attr_t attributes;
    CHECK_EQ(pthread_attr_init(&attributes), 0);
    // A stack that is reused with another guard size has its guard replaced.
    CHECK_EQ(pthread_attr_setguardsize(&attributes, (worker - workers) % 2 ? 8192 : 4096), 0);
    worker->signal_count = worker->is_ready = 0;
    return !record_resource_error(pthread_create(&worker->thread, &attributes, run_worker, worker),
                                  EAGAIN);
}

static inline void run_phase(const struct phase *phase) {
    int count = 0;
    current_phase = phase;
    for (int i = 0; i < WORKER_COUNT; i++)
        count += start_worker(&workers[count]);
    for (int i = 0; i < count && phase->run_in_main; i++)
        phase->run_in_main(&workers[i]);
    for (int i = 0; i < count; i++)
        CHECK_EQ(pthread_join(workers[i].thread, NULL), 0);
}

static inline void prepare_workload(void) {
    for (int i = 0; i < STREAM_SIZE; i++)
        pattern[i] = (char)(i % 251);
    for (struct worker *worker = workers; worker < workers + WORKER_COUNT; worker++) {
        open_tcp_pair(worker->tcp);
        CHECK_EQ(pipe(worker->pipe), 0);
        worker->epoll = epoll_create1(0);
        CHECK_EQ(epoll_ctl(worker->epoll, EPOLL_CTL_ADD, worker->pipe[0],
                           &(struct epoll_event){EPOLLIN, {0}}),
                 0);
    }
    listener = open_tcp_listener(&listener_address);
    never_posted = map_shared_memory(sizeof *never_posted);
    CHECK_EQ(sem_init(never_posted, 1, 0), 0);
    set_signal_handler(SIGUSR1, count_signal, 0);
    mask_signal(SIG_BLOCK, SIGUSR2);
    // glibc loads the unwinder at the first cancellation, and aborts if it cannot.
    CHECK(dlopen("libgcc_s.so.1", RTLD_NOW));
}

static inline void run_workload(void) {
    for (int i = 0; i < ARRAY_SIZE(phases); i++)
        run_phase(&phases[i]);
    // A mapping that fails makes vtshim release its free stacks.
    CHECK_ERRNO(mmap(NULL, 1L << 62, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), ENOMEM);
    run_phase(&(struct phase){wait_for_filter, install_filter});
}
