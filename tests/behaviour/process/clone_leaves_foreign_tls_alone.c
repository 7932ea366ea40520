// clone with the flags of pthread_create accepts any thread pointer, and writes nothing around it.
//
// may print: using kernel threads: the program makes tasks of its own with clone
#include "harness.h"

constexpr int FLAGS = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                      CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;

static struct {
    char variables[16 << 10];
    struct {
        void *self;
        pid_t tid;
        char unused[256];
    } control_block;
} tls;

static int return_at_once(void *) { return 0; }

static void run_task(void *thread_pointer) {
    alignas(16) static char stack[64 << 10];
    pid_t *tid = &tls.control_block.tid;
    CHECK(clone(return_at_once, stack + sizeof stack, FLAGS, nullptr, tid, thread_pointer, tid) >
          0);
    while (LOAD(*tid))
        sleep_ms(1);
}

static void test_own_layout(void) {
    thread_group idle = start_idle_threads(1);
    tls.control_block.self = &tls.control_block;
    run_task(&tls.control_block);
    for (size_t i = 0; i < sizeof tls.variables; i++)
        CHECK(!tls.variables[i], "byte %zu was written", i);
    stop_idle_threads(idle);
}

static void test_shared_with_creator(void) {
    thread_group idle = start_idle_threads(1);
    run_task(__builtin_thread_pointer());
    CHECK_EQ(gettid(), getpid());
    stop_idle_threads(idle);
}

int main(void) {
    CHECK_EQ(reap_child(start_child(test_own_layout)), 0);
    CHECK_EQ(reap_child(start_child(test_shared_with_creator)), 0);
}
