// A real-time thread that waits for a priority-inheritance mutex raises the priority of the owner,
// and of any thread that the owner waits for, until the unlock. The waiter with the highest
// priority is the next owner.
//
// may print: using kernel threads: a real-time thread waits
#include "harness.h"

enum { LOW_PRIORITY = 5, HIGH_PRIORITY = 9, ROUND_COUNT = 2000 };
static pthread_mutex_t outer_mutex, inner_mutex;
static sem_t resume_permit;
static int owners[2], owner_count;
static long counter;

static int set_priority(pthread_t thread, int priority) {
    return pthread_setschedparam(thread, SCHED_FIFO, &(struct sched_param){priority});
}

// The real-time priority that the caller runs at, which only /proc shows, or 0.
static int read_effective_priority(void) {
    char text[1024] = "";
    int fd = open("/proc/thread-self/stat", O_RDONLY);
    // NOLINTNEXTLINE(*.BlockInCriticalSection): the caller has this priority only under the lock
    CHECK(read(fd, text, sizeof text - 1) > 0 && !close(fd));
    char *field = strrchr(text, ')');
    for (int number = 2; number < 18; number++)
        field = strchr(field + 1, ' ');
    long priority = parse_number(field);
    return priority < 0 ? -1 - priority : 0;
}

static void init_mutexes(int robustness) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutexattr_setrobust(&attributes, robustness);
    CHECK(!pthread_mutex_init(&outer_mutex, &attributes) &&
          !pthread_mutex_init(&inner_mutex, &attributes));
}

static void hold_inner(int i) {
    CHECK_EQ(pthread_mutex_lock(&inner_mutex), 0);
    announce_blocking();
    sem_wait(&resume_permit);
    WAIT_UNTIL(read_effective_priority() == HIGH_PRIORITY);
    CHECK_EQ(sched_getscheduler(0), SCHED_OTHER);
    CHECK_EQ(pthread_mutex_unlock(&inner_mutex), 0);
    CHECK_EQ(read_effective_priority(), 0);
}

static void hold_outer(int i) {
    CHECK_EQ(pthread_mutex_lock(&outer_mutex), 0);
    announce_blocking();
    CHECK_EQ(pthread_mutex_lock(&inner_mutex), 0);
    CHECK_EQ(read_effective_priority(), HIGH_PRIORITY);
    CHECK(!pthread_mutex_unlock(&inner_mutex) && !pthread_mutex_unlock(&outer_mutex));
}

static void wait_for_outer(int i) {
    announce_blocking();
    CHECK_EQ(pthread_mutex_lock(&outer_mutex), 0);
    owners[owner_count++] = i;
    CHECK_EQ(pthread_mutex_unlock(&outer_mutex), 0);
}

static void wait_for_outer_in_real_time(int i) {
    CHECK_EQ(set_priority(pthread_self(), i ? HIGH_PRIORITY : LOW_PRIORITY), 0);
    wait_for_outer(i);
}

static void check_inheritance_chain(int promoted_while_waiting) {
    init_mutexes(PTHREAD_MUTEX_STALLED);
    thread_group last = start_threads(1, hold_inner);
    wait_until_blocked(1);
    thread_group middle = start_threads(1, hold_outer);
    wait_until_blocked(1);
    thread_group waiters =
        start_threads(2, promoted_while_waiting ? wait_for_outer : wait_for_outer_in_real_time);
    wait_until_blocked(2);
    if (promoted_while_waiting)
        CHECK_EQ(set_priority(waiters.threads[1].id, HIGH_PRIORITY), 0);
    sem_post(&resume_permit);
    join_threads(last), join_threads(middle), join_threads(waiters);
    CHECK(owners[0] == 1 && owners[1] == 0);
}

static void count_under_lock(int i) {
    for (int round = 0; round < ROUND_COUNT; round++) {
        struct timespec deadline;
        do
            deadline = get_deadline(CLOCK_REALTIME, 20);
        while (i % 2 ? pthread_mutex_timedlock(&outer_mutex, &deadline)
                     : pthread_mutex_lock(&outer_mutex));
        counter++;
        if (round % 8 == 0)
            sched_yield();
        CHECK_EQ(pthread_mutex_unlock(&outer_mutex), 0);
    }
}

static void check_mutual_exclusion(void) {
    join_threads(start_threads(6, count_under_lock));
    CHECK_EQ(counter, 6 * ROUND_COUNT);
    CHECK(!pthread_mutex_trylock(&outer_mutex) && !pthread_mutex_unlock(&outer_mutex));
}

static void hold_outer_until_boosted(int i) {
    CHECK_EQ(pthread_mutex_lock(&outer_mutex), 0);
    announce_blocking();
    sem_wait(&resume_permit);
    WAIT_UNTIL(read_effective_priority() == HIGH_PRIORITY);
}

static void lock_after_owner_exit(int i) {
    CHECK_EQ(set_priority(pthread_self(), HIGH_PRIORITY), 0);
    sem_post(&resume_permit);
    CHECK_EQ(pthread_mutex_lock(&outer_mutex), EOWNERDEAD);
    CHECK(!pthread_mutex_consistent(&outer_mutex) && !pthread_mutex_unlock(&outer_mutex));
}

static void test_owner_exit(void) {
    init_mutexes(PTHREAD_MUTEX_ROBUST);
    for (int round = 0; round < 3; round++) {
        thread_group owner = start_threads(1, hold_outer_until_boosted);
        wait_until_blocked(1);
        run_in_thread(lock_after_owner_exit);
        join_threads(owner);
    }
}

static void test_real_time_waiter(void) { check_inheritance_chain(0), check_mutual_exclusion(); }
static void test_promoted_waiter(void) { check_inheritance_chain(1); }
static void try_real_time(void) { _exit(set_priority(pthread_self(), HIGH_PRIORITY)); }

int main(void) {
    if (reap_child(start_child(try_real_time)))
        SKIP("needs the right to a real-time policy");
    sem_init(&resume_permit, 0, 0);
    CHECK_EQ(reap_child(start_child(test_real_time_waiter)), 0);
    CHECK_EQ(reap_child(start_child(test_promoted_waiter)), 0);
    CHECK_EQ(reap_child(start_child(test_owner_exit)), 0);
}
