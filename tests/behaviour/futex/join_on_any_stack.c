// pthread_join returns for a thread whose stack is in shared memory, and for a main thread that
// ends with the bare exit call, whichever word this glibc's join waits on.
#include "harness.h"

enum { STACK_SIZE = 256 << 10 };
static pthread_t main_thread;

static void exit_once_joined(int index) { wait_until_blocked(1); }

static void join_main_thread(int index) {
    announce_blocking();
    CHECK_EQ(pthread_join(main_thread, NULL), 0);
    _exit(0);
}

int main(void) {
    pthread_attr_t attributes;
    CHECK(!pthread_attr_init(&attributes) &&
          !pthread_attr_setstack(&attributes, map_shared_memory(STACK_SIZE), STACK_SIZE));
    thread_group thread = start_threads_with_attributes(1, exit_once_joined, &attributes);
    announce_blocking();
    join_threads(thread);

    main_thread = pthread_self();
    start_threads(1, join_main_thread);
    wait_until_blocked(1);
    syscall(SYS_exit, 1);
}
