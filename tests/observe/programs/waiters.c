// Scenarios whose threads stay in one state, for dumps and debuggers.
#include "scenario.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdint.h>
#include <sys/syscall.h>

constexpr uid_t NOBODY_ID = 65534;

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;

static void set_thread_name(const char *name) { pthread_setname_np(pthread_self(), name); }

VISIBLE_FRAME void lock_both(pthread_mutex_t *first, pthread_mutex_t *second) {
    pthread_mutex_lock(first);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(second); // mark: second lock
}

VISIBLE_FRAME void *deposit(void *unused) {
    set_thread_name("deposit");
    lock_both(&accounts, &ledger);
    return unused;
}

VISIBLE_FRAME void *audit(void *unused) {
    set_thread_name("audit");
    lock_both(&ledger, &accounts);
    return unused;
}

VISIBLE_FRAME void *wait_outside_cycle(void *unused) {
    set_thread_name("outside-cycle");
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(&ledger);
    return unused;
}

static void create_deadlock(void) {
    pthread_barrier_init(&barrier, nullptr, 3);
    start_thread(deposit, nullptr), start_thread(audit, nullptr),
        start_thread(wait_outside_cycle, nullptr);
}

VISIBLE_FRAME void *read_request(void *unused) {
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(listener >= 0 && client >= 0);
    set_thread_name("reader");
    CHECK(!bind(listener, &address, size) && !listen(listener, 1));
    CHECK(!getsockname(listener, &address, &size) && !connect(client, &address, size));
    CHECK(read(client, &address, 1) > 0);
    return unused;
}

VISIBLE_FRAME void *sleep_one_hour(void *name) {
    set_thread_name(name);
    sleep(3600);
    return nullptr;
}

VISIBLE_FRAME void *spin_forever(void *unused) {
    set_thread_name("spinner");
    for (volatile int is_spinning = 1; is_spinning;) {
    }
    return unused;
}

VISIBLE_FRAME void *sleep_repeatedly(void *unused) {
    while (!usleep(1000)) {
    }
    return unused;
}

VISIBLE_FRAME void *wait_for_child(void *unused) {
    int pipe_fds[2];
    set_thread_name("parent");
    CHECK(!pipe(pipe_fds));
    if (!fork())
        _exit(close(pipe_fds[1]) || read(pipe_fds[0], pipe_fds, 1));
    wait(nullptr);
    return unused;
}

// Nothing else happens in the process when its call begins.
VISIBLE_FRAME void *wait_for_child_while_bound(void *unused) {
    CHECK(!sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}));
    usleep(300000);
    return wait_for_child(unused);
}

static void run_bound(void) { start_thread(wait_for_child_while_bound, nullptr), wait_for_test(); }
static void run_deadlock(void) { create_deadlock(), wait_for_test(); }

static void run_mixed_waits(void) {
    start_thread(read_request, nullptr), start_thread(sleep_one_hour, "sleeper"),
        start_thread(wait_for_child, nullptr);
    start_thread(sleep_one_hour, "a\033[2J\n\"\xff\xc3\xa9");
    wait_for_test();
}

static void run_busy(void) {
    start_thread(spin_forever, nullptr), start_thread(sleep_repeatedly, nullptr), wait_for_test();
}

static long get_thread_count(void) { return strtol(getenv("THREAD_COUNT") ?: "0", nullptr, 10); }

static void run_sleepers(void) {
    for (long remaining = get_thread_count(); remaining; remaining--)
        start_thread(sleep_one_hour, "sleeper");
    wait_for_test();
}

static pthread_cond_t unsignaled = PTHREAD_COND_INITIALIZER;

VISIBLE_FRAME void wait_on_condition(void) {
    pthread_mutex_lock(&ledger);
    pthread_cond_wait(&unsignaled, &ledger);
}

VISIBLE_FRAME void *wait_from_first_caller(void *unused) {
    wait_on_condition();
    return unused;
}
VISIBLE_FRAME void *wait_from_second_caller(void *unused) {
    wait_on_condition();
    return unused;
}

// Two stacks that end at the same address and depth.
static void run_similar_stacks(void) {
    for (long remaining = get_thread_count(); remaining; remaining--)
        start_thread(remaining % 2 ? wait_from_first_caller : wait_from_second_caller, nullptr);
    wait_for_test();
}

// Changes its user, which every task must take part in, while an inspector is not reading its
// snapshot.
static void run_sleepers_then_setuid(void) {
    run_sleepers();
    CHECK(!setuid(getuid()));
}

static void *exit_after_test([[maybe_unused]] void *unused) {
    wait_for_test();
    _exit(0);
}

VISIBLE_FRAME void *lock_ledger(void *unused) {
    pthread_mutex_lock(&ledger);
    return unused;
}

// Main joins a thread that waits for a mutex that main holds.
static void run_join_cycle(void) {
    pthread_mutex_lock(&ledger);
    pthread_t waiter = start_thread(lock_ledger, nullptr);
    start_thread(exit_after_test, nullptr);
    pthread_join(waiter, nullptr);
}

// Waits on words that hold main's id, and that look like a mutex which main holds.
VISIBLE_FRAME void *wait_on_plain_futex(void *words) {
    syscall(SYS_futex, words, FUTEX_WAIT_PRIVATE, *(int *)words, nullptr);
    return nullptr;
}

static void run_false_join_cycle(void) {
    alignas(pthread_mutex_t) int main_id[10] = {getpid()}, false_mutex[10] = {2, 0, getpid(), 1};
    pthread_t waiter = start_thread(wait_on_plain_futex, main_id);
    start_thread(wait_on_plain_futex, false_mutex);
    start_thread(exit_after_test, nullptr);
    pthread_join(waiter, nullptr);
}

static thread_local int request_number;
static void *plugin; // has a thread-local variable that is allocated on first use
static volatile int *volatile invalid_pointer;

VISIBLE_FRAME void *sleep_in_request(void *number) {
    request_number = (int)(intptr_t)number;
    if (plugin && request_number == 41)
        *(int *)dlsym(plugin, "plugin_counter") = 7;
    pthread_barrier_wait(&barrier);
    return sleep_one_hour(request_number == 41 ? "first" : "second");
}

VISIBLE_FRAME void fail_request(const char *how) {
    if (!strcmp(how, "abort"))
        abort();
    *invalid_pointer = 0; // mark: fault
}

VISIBLE_FRAME void *crash_after_test(void *how) {
    set_thread_name("crasher");
    request_number = 43;
    pthread_barrier_wait(&barrier);
    wait_for_test();
    fail_request(how);
    return nullptr;
}

static void crash_in_thread(char *how) {
    plugin = getenv("PLUGIN") ? dlopen(getenv("PLUGIN"), RTLD_NOW) : nullptr;
    pthread_barrier_init(&barrier, nullptr, 3);
    start_thread(sleep_in_request, (void *)41), start_thread(sleep_in_request, (void *)42);
    pthread_join(start_thread(crash_after_test, how), nullptr);
}

static void run_abort(void) { crash_in_thread("abort"); }
static void run_fault(void) { crash_in_thread("fault"); }

// Returns once the child has a thread. The child ends when the test closes stdin.
static void fork_worker(void) {
    int pipe_fds[2];
    CHECK(!pipe(pipe_fds));
    if (!fork()) {
        start_thread(sleep_one_hour, "sleeper");
        _exit(write(pipe_fds[1], "", 1) != 1 || getchar() != EOF);
    }
    CHECK(read(pipe_fds[0], &(char){}, 1) == 1);
}

// A parent that starts no thread, with two children that do, as in a pre-forking server.
static void run_prefork(void) {
    fork_worker(), fork_worker();
    wait_for_test();
    for (int status; wait(&status) > 0;)
        CHECK(!status);
}

static void *expect_kernel_thread_id(void *unused) {
    constexpr int FIRST_VIRTUAL_ID = 1 << 22;
    CHECK(gettid() < FIRST_VIRTUAL_ID);
    return unused;
}

// After the test, a new child and then the parent each start a thread that must not be virtual.
static void run_prefork_then_kernel_threads(void) {
    int status = 0;
    run_prefork();
    pid_t child = fork();
    CHECK(!child || (wait(&status) == child && !status));
    run_thread(expect_kernel_thread_id);
}

static void run_in_chroot(void) {
    create_deadlock();
    CHECK(!chroot(".") && !chdir("/") && !setgid(NOBODY_ID) && !setuid(NOBODY_ID));
    wait_for_test();
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"deadlock", run_deadlock},
        {"mixed-waits", run_mixed_waits},
        {"bound", run_bound},
        {"busy", run_busy},
        {"sleepers", run_sleepers},
        {"similar-stacks", run_similar_stacks},
        {"chroot", run_in_chroot},
        {"setuid", run_sleepers_then_setuid},
        {"join-cycle", run_join_cycle},
        {"false-join-cycle", run_false_join_cycle},
        {"abort", run_abort},
        {"fault", run_fault},
        {"prefork", run_prefork},
        {"detached-prefork", run_prefork_then_kernel_threads},
        {},
    };
    return run_scenario(scenarios, argv[argc > 0]);
}
