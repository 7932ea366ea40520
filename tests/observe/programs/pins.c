// Scenarios with known pins, and with none. The tests find lines by the marks in their comments.
#include "sampling.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>

constexpr long THRESHOLD_MS = 2000;
constexpr long THRESHOLD_MARGIN_MS = 200;
constexpr long PARK_MS = 1500;
constexpr int ROUND_COUNT = 3;
constexpr int THREAD_COUNT = 100;

[[gnu::always_inline]] static inline void lock_file(int fd) {
    CHECK(!flock(fd, LOCK_EX)); // mark: flock
}

VISIBLE_FRAME void *take_lock(void *fd) {
    pthread_setname_np(pthread_self(), "locker");
    lock_file(*(int *)fd); // mark: take_lock
    return nullptr;
}

static void contend_for_file(void) {
    for (int round = 0; round < ROUND_COUNT; round++)
        pin_on_file(take_lock, "the lock", PIN_MS);
}

static void block_forever(void) {
    static int waiter_fd;
    waiter_fd = open_lock_file("the lock");
    CHECK(!flock(open_lock_file("the lock"), LOCK_EX));
    start_thread(take_lock, &waiter_fd);
    wait_for_test();
}

static long read_clock_ms(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static atomic_bool is_spinning;

VISIBLE_FRAME void *spin_until_stopped(void *unused) {
    for (is_spinning = true; is_spinning;) {
    }
    return unused;
}

static void run_cpu_bound_thread(void) {
    pthread_t spinner = start_thread(spin_until_stopped, nullptr);
    while (!is_spinning)
        usleep(1000);
    wait_for_sample(getpid());
    long deadline_ms = read_clock_ms(CLOCK_PROCESS_CPUTIME_ID) + PIN_MS;
    while (read_clock_ms(CLOCK_PROCESS_CPUTIME_ID) < deadline_ms)
        usleep(PIN_MS * 1000 / 10);
    wait_for_sample(getpid());
    is_spinning = false;
    pthread_join(spinner, nullptr);
}

static void *bind_self(void *unused) {
    CHECK(!sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0})); // mark: bind
    sleep_between_samples(getpid(), PIN_MS);
    return unused;
}

// Each expansion is a `syscall` instruction of its own, attributed to the line that uses the macro.
// It reads a flag afterwards, so it cannot be redirected and traps every time.
#define INLINE_SYSCALL(number) \
    __asm__ volatile("syscall; setc %%cl" : "+a"((long){number}) : : "rcx", "r11", "memory")
#define INLINE_SYSCALL_TWICE(number) \
    INLINE_SYSCALL(number);          \
    INLINE_SYSCALL(number)

__attribute__((noipa, aligned(64))) static long make_redirectable_syscall(void) {
    long result = SYS_getuid;
    __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
    return result;
}

VISIBLE_FRAME void *make_inline_syscalls(void *unused) {
    for (int i = 0; i < 500; i++) {
        make_redirectable_syscall();
        INLINE_SYSCALL_TWICE(SYS_getppid); // mark: two instructions
        INLINE_SYSCALL(SYS_getppid);       // mark: one instruction
    }
    return unused;
}

static int pipe_fds[2];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

enum wait_kind { READING, POLLING, LOCKING, SLEEPING, WAIT_KIND_COUNT };

static void *park_once(void *wait_kind) {
    char byte;
    if ((long)wait_kind == READING)
        CHECK(read(pipe_fds[0], &byte, 1) == 0);
    else if ((long)wait_kind == POLLING)
        CHECK(poll(&(struct pollfd){pipe_fds[0], POLLIN, 0}, 1, -1) == 1);
    else if ((long)wait_kind == LOCKING)
        CHECK(!pthread_mutex_lock(&mutex) && !pthread_mutex_unlock(&mutex));
    else
        usleep(PARK_MS * 1000);
    return nullptr;
}

// The sleepers start last, and the others wait for as long as they do.
static void park_all_threads(void) {
    pthread_t threads[THREAD_COUNT];
    CHECK(!pipe(pipe_fds));
    pthread_mutex_lock(&mutex);
    for (long i = 0; i < THREAD_COUNT; i++)
        threads[i] = start_thread(park_once, (void *)(i * WAIT_KIND_COUNT / THREAD_COUNT));
    pthread_join(threads[THREAD_COUNT - 1], nullptr);
    close(pipe_fds[1]);
    pthread_mutex_unlock(&mutex);
    for (int i = 0; i < THREAD_COUNT - 1; i++)
        pthread_join(threads[i], nullptr);
}

static sem_t semaphores[2];

VISIBLE_FRAME void *alternate_with_peer(void *own) {
    sem_t *other = own == semaphores ? semaphores + 1 : semaphores;
    for (int i = 0; i < 100000; i++) {
        sem_wait(own);
        sem_post(other);
    }
    return nullptr;
}

static void run_ping_pong(void) {
    sem_init(semaphores, 0, 1), sem_init(semaphores + 1, 0, 0);
    pthread_t peer = start_thread(alternate_with_peer, semaphores + 1);
    alternate_with_peer(semaphores);
    pthread_join(peer, nullptr);
}

static void *contend_forever(void *unused) {
    for (;;)
        contend_for_file();
    return unused;
}

// Prints "long" if the wait lasted at least THRESHOLD_MS.
VISIBLE_FRAME void *time_lock(void *fd) {
    long start_ms = read_clock_ms(CLOCK_MONOTONIC);
    lock_file(*(int *)fd);
    if (read_clock_ms(CLOCK_MONOTONIC) - start_ms >= THRESHOLD_MS)
        puts("long");
    return nullptr;
}

static void *pin_new_thread(void *ms) {
    char path[32];
    snprintf(path, sizeof path, "lock %d", gettid());
    pin_on_file(time_lock, path, (long)ms);
    return nullptr;
}

// Pins just over the threshold and just under it, whose starts are spread over a quarter of it.
static void pin_near_threshold(void) {
    pthread_t threads[2 * ROUND_COUNT];
    for (int i = 0; i < 2 * ROUND_COUNT; i++) {
        long ms = THRESHOLD_MS + (i % 2 ? THRESHOLD_MARGIN_MS : -THRESHOLD_MARGIN_MS);
        threads[i] = start_thread(pin_new_thread, (void *)ms);
        usleep(THRESHOLD_MS * 1000 / 4 / (2 * ROUND_COUNT));
    }
    for (int i = 0; i < 2 * ROUND_COUNT; i++)
        pthread_join(threads[i], nullptr);
}

static void *receive_with_peek_offset(void *unused) {
    int pair[2];
    struct timeval timeout = {.tv_usec = 300'000};
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair) &&
          !setsockopt(pair[0], SOL_SOCKET, SO_PEEK_OFF, &(int){0}, sizeof(int)) &&
          !setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout));
    CHECK(read(pair[0], &(char){0}, 1) < 0);
    return unused;
}

static void pin_by_option(void) { run_thread(receive_with_peek_offset); }
static void pin_repeatedly(void) { start_thread(contend_forever, nullptr), wait_for_test(); }
static void run_bound_thread(void) { run_thread(bind_self); }
static void run_inline_syscalls(void) { run_thread(make_inline_syscalls); }

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"flock", contend_for_file},
        {"option", pin_by_option},
        {"endless", block_forever},
        {"cpu", run_cpu_bound_thread},
        {"bound", run_bound_thread},
        {"near-threshold", pin_near_threshold},
        {"trap", run_inline_syscalls},
        {"parked", park_all_threads},
        {"ping-pong", run_ping_pong},
        {"repeating", pin_repeatedly},
        {},
    };
    return run_scenario(scenarios, argv[argc > 0]);
}
