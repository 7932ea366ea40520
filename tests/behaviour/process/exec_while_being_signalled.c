// A signal that the new program would ignore does not terminate it, even if it is sent during the
// exec.
#include "harness.h"

static pthread_t main_thread;

static void signal_repeatedly(int i) {
    for (;;) {
        CHECK_EQ(pthread_kill(main_thread, SIGURG), 0);
        usleep(100);
    }
}

static void exec_slowly(void) {
    static char long_argument[120000]; // arguments that take the kernel a while to copy
    memset(long_argument, 'x', sizeof long_argument - 1);
    set_signal_handler(SIGURG, handle_signal_noop, 0);
    main_thread = pthread_self();
    start_threads(1, signal_repeatedly);
    sleep_ms(2);
    CHECK_EQ(execl("/bin/true", "true", long_argument, long_argument, long_argument, long_argument,
                   long_argument, long_argument, long_argument, long_argument, NULL),
             0);
}

int main(void) {
    for (int i = 0; i < 30; i++)
        CHECK_EQ(reap_child(start_child(exec_slowly)), 0);
}
