// A vfork child shares its parent's locks, and is woken when one of the parent's threads unlocks.
#include "harness.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int is_held, child_has_started;

static void hold_lock(int i) {
    CHECK_EQ(pthread_mutex_lock(&lock), 0);
    STORE(is_held, 1);
    WAIT_UNTIL(LOAD(child_has_started));
    sleep_ms(50);
    CHECK_EQ(pthread_mutex_unlock(&lock), 0);
}

int main(void) {
    thread_group holder = start_threads(1, hold_lock);
    WAIT_UNTIL(LOAD(is_held));
    // NOLINTBEGIN: doing more than exec in the child is the point
    pid_t pid = vfork();
    if (!pid) {
        STORE(child_has_started, 1);
        _exit(pthread_mutex_lock(&lock) || pthread_mutex_unlock(&lock));
    }
    // NOLINTEND
    CHECK_EQ(reap_child(pid), 0);
    join_threads(holder);
}
