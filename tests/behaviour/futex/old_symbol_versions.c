// A program that is linked to an old version of a function gets that version, whose arguments or
// structures differ from the current one's.
#include "harness.h"

__asm__(".symver pthread_cond_wait, pthread_cond_wait@GLIBC_2.2.5");
__asm__(".symver pthread_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
__asm__(".symver pthread_cond_signal, pthread_cond_signal@GLIBC_2.2.5");

int create_old_timer(clockid_t clock, struct sigevent *event, int *timer);
int delete_old_timer(int timer);
int get_old_affinity(pid_t id, cpu_set_t *cpus);
int set_old_affinity(pid_t id, const cpu_set_t *cpus);
__asm__(".symver create_old_timer, timer_create@GLIBC_2.2.5");
__asm__(".symver delete_old_timer, timer_delete@GLIBC_2.2.5");
__asm__(".symver get_old_affinity, sched_getaffinity@GLIBC_2.3.3");
__asm__(".symver set_old_affinity, sched_setaffinity@GLIBC_2.3.3");

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition;
static int turn;

static void take_turn(int index) {
    struct timespec deadline = get_deadline(CLOCK_REALTIME, HANG_TIMEOUT_MS * 1000L);
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    turn++;
    CHECK_EQ(pthread_cond_signal(&condition), 0);
    while (turn == 2)
        CHECK_EQ(pthread_cond_timedwait(&condition, &mutex, &deadline), 0);
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
}

static void check_condition_variable(void) {
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    thread_group thread = start_threads(1, take_turn);
    for (turn = 1; turn == 1;)
        CHECK_EQ(pthread_cond_wait(&condition, &mutex), 0);
    turn++;
    CHECK(!pthread_cond_signal(&condition) && !pthread_mutex_unlock(&mutex));
    join_threads(thread);
}

int main(void) {
    int timers[2] = {-1, -1}; // an old timer is an int, and a current one a pointer
    cpu_set_t cpus, old_cpus;
    check_condition_variable();
    CHECK_EQ(create_old_timer(CLOCK_MONOTONIC, NULL, &timers[0]), 0);
    CHECK(timers[1] == -1 && !delete_old_timer(timers[0]));
    CHECK(!sched_getaffinity(0, sizeof cpus, &cpus) && !get_old_affinity(0, &old_cpus));
    CHECK(CPU_EQUAL(&cpus, &old_cpus) && !set_old_affinity(0, &old_cpus));
}
