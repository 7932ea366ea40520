/*
 * usage: cores WORKLOAD
 *
 * Runs independent copies of a workload, in proportion to VTSHIM_CARRIERS or else to the usable
 * CPUs, and prints the cost of one operation. With libvtshim-transfers.so it adds that library's
 * counts. The workload `line-transfer` instead times one cache line's move between two CPUs.
 */
#include "../transfers/counts.h"
#include "harness.h"

#include <dlfcn.h>
#include <err.h>
#include <math.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <unistd.h>

constexpr int COPIES_PER_CPU = 8;
constexpr int WORKERS_PER_POOL = 4;
constexpr int PHASE_SECONDS = 2; /* of the warm-up, and of the measurement */
constexpr long WAIT_NS = 200'000;

struct copy {
    alignas(128) atomic_long operation_count;
    int client_fd, server_fd, semaphore_id;
    sem_t requests, replies;
};

static void *serve_echo(void *argument) {
    const struct copy *copy = argument;
    char bytes[64];
    for (long length; (length = read(copy->server_fd, bytes, sizeof bytes)) > 0;)
        CHECK(write(copy->server_fd, bytes, length) == length);
    return nullptr;
}

static void set_up_connection(struct copy *copy) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(listener >= 0 && !bind(listener, &address, size) && !listen(listener, 1));
    CHECK(!getsockname(listener, &address, &size));
    CHECK((copy->client_fd = socket(AF_INET, SOCK_STREAM, 0)) >= 0);
    CHECK(!connect(copy->client_fd, &address, size));
    CHECK((copy->server_fd = accept(listener, nullptr, nullptr)) >= 0 && !close(listener));
}

/* One thread plays the peer too, so it depends on no other. It still parks in each read. */
static void echo_to_self(struct copy *copy) {
    char bytes[64] = {};
    CHECK(write(copy->client_fd, bytes, 1) == 1 && read(copy->server_fd, bytes, sizeof bytes) == 1);
}

static void set_up_pair(struct copy *copy) {
    set_up_connection(copy);
    start_thread(serve_echo, copy);
}

static void request_echo(struct copy *copy) {
    char bytes[64] = {};
    CHECK(write(copy->client_fd, bytes, 1) == 1 && read(copy->client_fd, bytes, sizeof bytes) == 1);
}

static void *serve_pool(void *argument) {
    struct copy *copy = argument;
    while (!sem_wait(&copy->requests))
        sem_post(&copy->replies);
    return nullptr;
}

static void set_up_pool(struct copy *copy) {
    CHECK(!sem_init(&copy->requests, 0, 0) && !sem_init(&copy->replies, 0, 0));
    for (int i = 0; i < WORKERS_PER_POOL; i++)
        start_thread(serve_pool, copy);
}

static void submit_to_pool(struct copy *copy) {
    CHECK(!sem_post(&copy->requests) && !sem_wait(&copy->replies));
}

static void create_and_join(struct copy *) { join_thread(start_thread(do_nothing, nullptr)); }

static void set_up_semaphore(struct copy *copy) {
    CHECK((copy->semaphore_id = semget(IPC_PRIVATE, 1, 0600)) >= 0);
}

/* No thread parks in this call, so it pins its carrier until the timeout. */
static void wait_in_kernel(struct copy *copy) {
    CHECK(semtimedop(copy->semaphore_id, &(struct sembuf){.sem_op = -1}, 1,
                     &(struct timespec){0, WAIT_NS}));
    sched_yield(); /* returns to a slot, as the next park would */
}

static void sleep_briefly(struct copy *) { nanosleep(&(struct timespec){0, WAIT_NS}, nullptr); }

static const struct workload {
    const char *name;
    void (*set_up)(struct copy *), (*run_operation)(struct copy *);
    int copies_per_cpu;
} workloads[] =
    {
        {"echo", set_up_connection, echo_to_self, COPIES_PER_CPU},
        {"pairs", set_up_pair, request_echo, COPIES_PER_CPU},
        {"pool", set_up_pool, submit_to_pool, COPIES_PER_CPU},
        {"churn", nullptr, create_and_join, COPIES_PER_CPU},
        {"pinned", set_up_semaphore, wait_in_kernel, 1},
        {"timers", nullptr, sleep_briefly, COPIES_PER_CPU},
},
  *workload;

static pthread_barrier_t start_barrier;
static atomic_bool stop_requested;

static void *run_copy(void *argument) {
    struct copy *copy = argument;
    pthread_barrier_wait(&start_barrier);
    for (long count = 1; !stop_requested; count++) {
        workload->run_operation(copy);
        atomic_store_explicit(&copy->operation_count, count, memory_order_relaxed);
    }
    return nullptr;
}

struct sample {
    double operation_count, wall_ns, cpu_ns;
    struct transfer_counts counts;
};

static struct sample take_sample(const struct copy *copies, int copy_count,
                                 typeof(vtshim_take_transfer_counts) *take_counts) {
    struct sample sample = {.wall_ns = get_monotonic_ns(),
                            .cpu_ns = read_clock_ns(CLOCK_PROCESS_CPUTIME_ID)};
    for (int i = 0; i < copy_count; i++)
        sample.operation_count += (double)copies[i].operation_count;
    if (take_counts)
        take_counts(&sample.counts);
    return sample;
}

static int get_parallelism(void) {
    cpu_set_t cpus;
    const char *setting = getenv("VTSHIM_CARRIERS");
    CHECK(!sched_getaffinity(0, sizeof cpus, &cpus));
    return setting ? (int)strtol(setting, nullptr, 10) : CPU_COUNT(&cpus);
}

static void measure_workload(void) {
    struct rlimit limit;
    CHECK(!getrlimit(RLIMIT_NOFILE, &limit));
    limit.rlim_cur = limit.rlim_max;
    CHECK(!setrlimit(RLIMIT_NOFILE, &limit));
    int copy_count = workload->copies_per_cpu * get_parallelism();
    struct copy *copies = aligned_alloc(alignof(struct copy), copy_count * sizeof *copies);
    CHECK(copies && !pthread_barrier_init(&start_barrier, nullptr, copy_count + 1));
    memset(copies, 0, copy_count * sizeof *copies);
    join_thread(start_thread(do_nothing, nullptr)); /* a server has threads before connections */
    for (int i = 0; workload->set_up && i < copy_count; i++)
        workload->set_up(&copies[i]);
    for (int i = 0; i < copy_count; i++)
        start_thread(run_copy, &copies[i]);

    typeof(vtshim_take_transfer_counts) *take_counts =
        dlsym(RTLD_DEFAULT, "vtshim_take_transfer_counts");
    pthread_barrier_wait(&start_barrier);
    sleep(PHASE_SECONDS);
    struct sample first = take_sample(copies, copy_count, take_counts);
    sleep(PHASE_SECONDS);
    struct sample last = take_sample(copies, copy_count, take_counts);
    stop_requested = true;
    for (int i = 0; workload->set_up == set_up_semaphore && i < copy_count; i++)
        CHECK(!semctl(copies[i].semaphore_id, 0, IPC_RMID));
    double operations = last.operation_count - first.operation_count;
    double wall_ns = last.wall_ns - first.wall_ns;
    printf("ns=%.1f\ncpu_ns=%.1f\n", wall_ns / operations,
           (last.cpu_ns - first.cpu_ns) / operations);
    if (take_counts)
        printf("transfers=%.3f\ngroup_transfers=%.3f\nslot_visits=%.3f\nactive_carriers=%lu\n"
               "shared_writes_per_ms=%.3f\n",
               (double)last.counts.transfers / operations,
               (double)last.counts.group_transfers / operations,
               (double)last.counts.slot_visits / operations, last.counts.active_carriers,
               (double)last.counts.max_line_writes * 1e6 / wall_ns);
}

constexpr long TRANSFERS_PER_BATCH = 200;
constexpr long BATCH_COUNT = 500;
alignas(128) static atomic_long turn;

/* The fastest batch is one in which both threads had a CPU throughout. */
static double pass_line(long first_turn) {
    double best_ns = INFINITY;
    for (long next = first_turn; next < BATCH_COUNT * TRANSFERS_PER_BATCH;) {
        double start = get_monotonic_ns();
        for (long end = next + TRANSFERS_PER_BATCH; next < end; next += 2) {
            while (atomic_load_explicit(&turn, memory_order_acquire) != next) {
            }
            atomic_store_explicit(&turn, next + 1, memory_order_release);
        }
        best_ns = fmin(best_ns, (get_monotonic_ns() - start) / TRANSFERS_PER_BATCH);
    }
    return best_ns;
}

static void *pass_line_back(void *) { return pass_line(1), nullptr; }

int main(int argument_count, char **arguments) {
    const char *name = argument_count == 2 ? arguments[1] : "";
    if (!strcmp(name, "line-transfer")) {
        start_thread(pass_line_back, nullptr);
        printf("ns=%.1f\n", pass_line(0));
        return 0;
    }
    for (workload = workloads; workload < workloads + sizeof workloads / sizeof *workloads;
         workload++)
        if (!strcmp(name, workload->name)) {
            measure_workload();
            return 0;
        }
    errx(2, "usage: cores echo|pairs|pool|churn|pinned|timers|line-transfer");
}
