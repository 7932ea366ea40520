/* pathologies.c: runs one workload that can make a user-level scheduler collapse. */
#include "harness.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

constexpr int BUSY_THREADS_PER_CPU = 32;
constexpr int LATENCY_COUNT = 41;

static double start_ns, latencies[LATENCY_COUNT];
static atomic_bool is_finished;
static int file_fd;

static int compare_doubles(const void *left, const void *right) {
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

static double measure_median_latency(int thread_count, worker_fn *function) {
    start_ns = get_monotonic_ns();
    run_workers(thread_count, function, thread_count);
    qsort(latencies, LATENCY_COUNT, sizeof *latencies, compare_doubles);
    return latencies[LATENCY_COUNT / 2];
}

/* The deadlines are fixed in advance, so that a late start counts for each one that it covers. */
static void sleep_or_compute(int worker_index, long) {
    constexpr double PERIOD_NS = 10e6;
    if (worker_index > 0) {
        while (!is_finished)
            compute_for_ns(1000);
        return;
    }
    double deadline = start_ns;
    for (int i = 0; i < LATENCY_COUNT; i++) {
        deadline += PERIOD_NS;
        sleep_ns((long)(deadline - get_monotonic_ns()));
        latencies[i] = get_monotonic_ns() - deadline;
    }
    is_finished = true;
}

static double time_wake_beside_compute() {
    return measure_median_latency(1 + BUSY_THREADS_PER_CPU * count_usable_cpus(), sleep_or_compute);
}

static sem_t posted, received;

static void post_or_wait(int worker_index, long) {
    for (int i = 0; i < LATENCY_COUNT; i++) {
        if (worker_index == 0) {
            sleep_ns(1'000'000); /* until the other thread waits */
            latencies[i] = -get_monotonic_ns();
            CHECK(!sem_post(&posted));
            compute_for_ns(5'000'000);
            CHECK(!sem_wait(&received));
        } else {
            CHECK(!sem_wait(&posted));
            latencies[i] += get_monotonic_ns();
            CHECK(!sem_post(&received));
        }
    }
}

static double time_busy_waker() {
    CHECK(!sem_init(&posted, 0, 0) && !sem_init(&received, 0, 0));
    return measure_median_latency(2, post_or_wait);
}

constexpr int SENDER_COUNT = 256;
constexpr int FAST_SEND_COUNT = 64;
constexpr int LARGE_FILE_BYTES = 4 << 20; /* more than a socket buffer holds */
static int null_fd, connections[SENDER_COUNT][2];

/* The last worker is the slow clients. It disconnects only once every sender has blocked. */
static void send_or_disconnect(int worker_index, long) {
    if (worker_index == SENDER_COUNT) {
        for (int i = 0; i < SENDER_COUNT; i++)
            CHECK(recv(connections[i][0], &(char){}, 1, MSG_PEEK) == 1);
        for (int i = 0; i < SENDER_COUNT; i++)
            CHECK(!close(connections[i][0]));
        return;
    }
    for (int i = 0; i < FAST_SEND_COUNT; i++)
        CHECK(sendfile(null_fd, file_fd, &(off_t){}, 256) == 256);
    CHECK(sendfile(connections[worker_index][1], file_fd, &(off_t){}, LARGE_FILE_BYTES) > 0);
}

static double time_blocking_sendfile() {
    CHECK(signal(SIGPIPE, SIG_IGN) != SIG_ERR && (null_fd = open("/dev/null", O_WRONLY)) >= 0);
    file_fd = create_memory_file(LARGE_FILE_BYTES);
    for (int i = 0; i < SENDER_COUNT; i++)
        CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, connections[i]));
    return run_workers(SENDER_COUNT + 1, send_or_disconnect, 1);
}

static volatile sig_atomic_t handled_count;

static void count_signal(int) { handled_count++; }

static void queue_and_handle_signals(int, long signal_count) {
    mask_signal(SIG_BLOCK, SIGRTMIN);
    for (long i = 0; i < signal_count; i++)
        CHECK(!(errno = pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){})));
    mask_signal(SIG_UNBLOCK, SIGRTMIN);
    CHECK(handled_count == signal_count);
}

static double time_queued_signals() {
    constexpr long SIGNAL_COUNT = 20'000;
    if (sysconf(_SC_SIGQUEUE_MAX) < 2 * SIGNAL_COUNT)
        errx(EXIT_UNAVAILABLE, "needs a limit of %ld pending signals", 2 * SIGNAL_COUNT);
    CHECK(signal(SIGRTMIN, count_signal) != SIG_ERR);
    return run_workers(1, queue_and_handle_signals, SIGNAL_COUNT);
}

constexpr int FAULT_COUNT = 128;
static volatile char *slow_pages;
static int fault_fd;

/* Fails harmlessly with EEXIST if a signal made the thread repeat its fault. */
static void supply_page(int, siginfo_t *info, void *) {
    struct uffdio_zeropage request = {.range = {(size_t)info->si_ptr, PAGE_BYTES}};
    ioctl(fault_fd, UFFDIO_ZEROPAGE, &request);
}

/* Simulates storage with a latency of 30 ms: each fault gets a timer, so that they overlap. */
[[noreturn]] static void serve_faults() {
    struct sigaction action = {.sa_sigaction = supply_page, .sa_flags = SA_SIGINFO | SA_RESTART};
    CHECK(!sigaction(SIGRTMIN, &action, nullptr));
    for (;;) {
        struct uffd_msg message;
        CHECK(read(fault_fd, &message, sizeof message) == sizeof message);
        struct sigevent event = {.sigev_notify = SIGEV_SIGNAL,
                                 .sigev_signo = SIGRTMIN,
                                 .sigev_value.sival_ptr = (void *)message.arg.pagefault.address};
        timer_t timer;
        CHECK(!timer_create(CLOCK_MONOTONIC, &event, &timer));
        CHECK(!timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 30'000'000}}, nullptr));
    }
}

static void read_slow_page(int worker_index, long) {
    CHECK(!slow_pages[worker_index * PAGE_BYTES]);
}

static double time_slow_faults() {
    fault_fd = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
    if (fault_fd < 0)
        err(EXIT_UNAVAILABLE, "needs userfaultfd");
    slow_pages = map_memory(FAULT_COUNT * PAGE_BYTES, MAP_PRIVATE, -1);
    struct uffdio_register request = {{(size_t)slow_pages, FAULT_COUNT * PAGE_BYTES},
                                      UFFDIO_REGISTER_MODE_MISSING};
    CHECK(!ioctl(fault_fd, UFFDIO_API, &(struct uffdio_api){UFFD_API}));
    CHECK(!ioctl(fault_fd, UFFDIO_REGISTER, &request));
    pid_t server = fork(); /* so that the scheduler under test cannot delay it */
    CHECK(server >= 0);
    if (server == 0)
        serve_faults();
    double ns_per_fault = run_workers(FAULT_COUNT, read_slow_page, FAULT_COUNT);
    CHECK(!kill(server, SIGKILL));
    return ns_per_fault;
}

constexpr int MAPPING_COUNT = 50'000; /* within the default vm.max_map_count */

static void map_and_unmap(int, long) {
    static void *mappings[MAPPING_COUNT];
    for (int i = 0; i < MAPPING_COUNT; i++)
        mappings[i] = map_memory(PAGE_BYTES, MAP_SHARED, file_fd);
    for (int i = MAPPING_COUNT - 1; i >= 0; i--)
        CHECK(!munmap(mappings[i], PAGE_BYTES));
}

static double time_shared_mappings() {
    file_fd = create_memory_file(PAGE_BYTES);
    return run_workers(1, map_and_unmap, MAPPING_COUNT);
}

static int spinner_count;

static void spin_at_barrier(int, long round_count) {
    static atomic_long arrival_count;
    for (long round = 1; round <= round_count; round++)
        for (arrival_count++; arrival_count < round * spinner_count;)
            __builtin_ia32_pause();
}

static double time_spin_barrier() {
    spinner_count = BUSY_THREADS_PER_CPU * count_usable_cpus();
    return run_workers(spinner_count, spin_at_barrier, 2L * spinner_count);
}

static const struct pathology {
    const char *name;
    const char *description;
    double (*measure_ns)();
} pathologies[] = {
    {"wake-beside-compute", "timer latency beside many computing threads",
     time_wake_beside_compute},
    {"blocking-sendfile", "a few blocking sendfile calls among fast ones", time_blocking_sendfile},
    {"queued-signals", "20,000 queued real-time signals", time_queued_signals},
    {"slow-faults", "128 threads in page faults of 30 ms", time_slow_faults},
    {"busy-waker", "wake-up latency when the waker goes on computing", time_busy_waker},
    {"shared-mappings", "50,000 shared mappings", time_shared_mappings},
    {"spin-barrier", "a spin barrier with 32 threads for each CPU", time_spin_barrier},
    {},
};

int main(int, char **argv) {
    for (const struct pathology *pathology = pathologies; pathology->name; pathology++) {
        if (select_or_list_case(argv[1], pathology->name, pathology->description)) {
            print_cost(pathology->measure_ns());
            return 0;
        }
    }
    return report_no_selection(argv[1]);
}
