// A signal that another process directs at the main thread, with tgkill, tkill or
// rt_tgsigqueueinfo, reaches that thread and no other, whatever it is doing. It stays pending while
// the main thread blocks it, and queued signals keep their order.
#include "harness.h"

enum { BURST_SIZE = 20 };
enum method { TGKILL, TKILL, QUEUE_FOR_THREAD, QUEUE_FOR_PROCESS };
struct request {
    enum method method;
    int signal, count, delay_ms;
};

static int request_pipe[2], ack_pipe[2], handler_pipe[2], handled_count, next_value;
static pid_t sender;

static void send_signal(pid_t target, struct request request, int value) {
    siginfo_t info = {.si_code = SI_QUEUE};
    info.si_pid = getpid();
    info.si_int = value;
    CHECK_EQ(request.method == TGKILL  ? syscall(SYS_tgkill, target, target, request.signal)
             : request.method == TKILL ? syscall(SYS_tkill, target, request.signal)
             : request.method == QUEUE_FOR_THREAD
                 ? syscall(SYS_rt_tgsigqueueinfo, target, target, request.signal, &info)
                 : syscall(SYS_rt_sigqueueinfo, target, request.signal, &info),
             0);
}

static void serve_requests(void) {
    close(request_pipe[1]);
    for (struct request request; read(request_pipe[0], &request, sizeof request) > 0;) {
        sleep_ms(request.delay_ms);
        for (int i = 0; i < request.count; i++)
            send_signal(getppid(), request, i);
        write_byte(ack_pipe[1], 'x');
    }
}

static void request_signals(struct request request) {
    STORE(handled_count, 0);
    next_value = 0;
    CHECK_EQ(write(request_pipe[1], &request, sizeof request), sizeof request);
}

static void read_despite_signals(int fd) {
    while (read(fd, &(char){0}, 1) != 1)
        CHECK_EQ(errno, EINTR);
}

static void check_delivery(int signal, siginfo_t *info, void *context) {
    CHECK_EQ(gettid(), getpid());
    CHECK_EQ(info->si_pid, sender);
    if (info->si_code != SI_TKILL)
        CHECK_EQ(info->si_int, next_value++);
    ADD(handled_count, 1);
    write_byte(handler_pipe[1], 'x');
}

static void wait_in_poll(void) {
    while (poll(&(struct pollfd){handler_pipe[0], POLLIN}, 1, -1) != 1)
        CHECK_EQ(errno, EINTR);
}

static void wait_in_ppoll(void) {
    sigset_t blocked = make_signal_set(SIGUSR2);
    while (ppoll(&(struct pollfd){handler_pipe[0], POLLIN}, 1, NULL, &blocked) != 1)
        CHECK_EQ(errno, EINTR);
}

static void wait_by_spinning(void) {
    while (!LOAD(handled_count)) {
    }
}

static void wait_with_system_calls(void) {
    while (!LOAD(handled_count))
        getppid();
}

static void expect_signals(int count) {
    for (int i = 0; i < count; i++)
        read_despite_signals(handler_pipe[0]);
    read_despite_signals(ack_pipe[0]);
    CHECK_EQ(LOAD(handled_count), count);
}

static void test_delivery_in_each_state(int signal) {
    void (*waits[])(void) = {wait_in_poll, wait_by_spinning, wait_with_system_calls, wait_in_ppoll};
    for (int i = 0; i < 2 * ARRAY_SIZE(waits); i++) {
        request_signals((struct request){i % 3, signal, 1, i < ARRAY_SIZE(waits) ? 0 : 30});
        waits[i % ARRAY_SIZE(waits)]();
        expect_signals(1);
    }
}

static void test_burst_order(void) {
    for (enum method method = QUEUE_FOR_THREAD; method <= QUEUE_FOR_PROCESS; method++) {
        request_signals((struct request){method, SIGRTMIN, BURST_SIZE, 30});
        expect_signals(BURST_SIZE);
    }
}

static void test_blocked_signal(void) {
    mask_signal(SIG_BLOCK, SIGUSR1);
    request_signals((struct request){TGKILL, SIGUSR1, 1, 0});
    read_despite_signals(ack_pipe[0]);
    sleep_ms(30);
    CHECK(is_pending(SIGUSR1) && !LOAD(handled_count));
    mask_signal(SIG_UNBLOCK, SIGUSR1);
    read_despite_signals(handler_pipe[0]);
}

static void test_sigwait(void) {
    sigset_t fatal = make_signal_set(SIGTERM);
    mask_signal(SIG_BLOCK, SIGTERM);
    request_signals((struct request){TGKILL, SIGTERM, 1, 30});
    CHECK_EQ(sigwaitinfo(&fatal, NULL), SIGTERM);
    read_despite_signals(ack_pipe[0]);
    mask_signal(SIG_UNBLOCK, SIGTERM);
}

static void check_all(void) {
    test_delivery_in_each_state(SIGUSR1);
    test_delivery_in_each_state(SIGRTMIN);
    test_burst_order();
    test_blocked_signal();
    test_sigwait();
}

static void sleep_among_threads(void) {
    start_idle_threads(2);
    write_byte(ack_pipe[1], 'x');
    pause();
}

static void test_default_action(void) {
    pid_t child = start_child(sleep_among_threads);
    read_despite_signals(ack_pipe[0]);
    send_signal(child, (struct request){TGKILL, SIGTERM}, 0);
    CHECK_EQ(reap_child(child), 128 + SIGTERM);
}

int main(void) {
    CHECK(!pipe(request_pipe) && !pipe(ack_pipe) && !pipe(handler_pipe));
    test_default_action();
    sender = start_child(serve_requests);
    set_siginfo_handler(SIGUSR1, check_delivery, 0);
    set_siginfo_handler(SIGRTMIN, check_delivery, 0);
    mask_signal(SIG_BLOCK, SIGRTMIN); // or an idle thread might take one that is for the process
    thread_group idle_threads = start_idle_threads(4);
    mask_signal(SIG_UNBLOCK, SIGRTMIN);
    check_all();
    bind_to_kernel_thread();
    check_all();
    stop_idle_threads(idle_threads);
    close(request_pipe[1]);
    CHECK_EQ(reap_child(sender), 0);
}
