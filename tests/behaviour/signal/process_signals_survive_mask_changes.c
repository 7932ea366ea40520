// No signal for the process is lost or duplicated while the threads that accept it block it, wait
// for it, and exit. Each sender waits for its signal to be taken before it sends the next.
#include "harness.h"

constexpr int SIGNAL_COUNT = 150;
constexpr int RECEIVER_COUNT = 3;
static const int numbers[] = {SIGUSR1, SIGUSR2, 40, 41};
constexpr int SENDER_COUNT = sizeof numbers / sizeof *numbers;
static sem_t *taken; // shared with the child, which sends the odd indexes
static sigset_t all_numbers;
static int is_done;

static void acknowledge_signal(int number) {
    for (int index = 0; index < SENDER_COUNT; index++)
        if (numbers[index] == number)
            sem_post(&taken[index]);
}

static void send_signals(pid_t pid, int index) {
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        CHECK_EQ(kill(pid, numbers[index]), 0);
        CHECK_EQ(sem_wait(&taken[index]), 0);
    }
}

static void send_to_own_process(int index) { send_signals(getpid(), 2 * index); }
static void send_to_parent(int index) { send_signals(getppid(), 2 * index + 1); }
static void run_child(void) { join_threads(start_threads(SENDER_COUNT / 2, send_to_parent)); }

static void accept_briefly(int index) {
    CHECK_EQ(pthread_sigmask(SIG_UNBLOCK, &all_numbers, nullptr), 0);
    usleep(20);
}

static void receive_signals(int index) {
    for (int round = index; !LOAD(is_done); round++) {
        if (round % 3 == 0) {
            run_in_thread(accept_briefly);
        } else if (round % 3 == 1) {
            accept_briefly(index);
            CHECK_EQ(pthread_sigmask(SIG_BLOCK, &all_numbers, nullptr), 0);
        } else {
            acknowledge_signal(sigtimedwait(&all_numbers, nullptr, &(struct timespec){0, 20'000}));
        }
    }
}

int main(void) {
    taken = map_shared_memory(SENDER_COUNT * sizeof *taken);
    for (int index = 0; index < SENDER_COUNT; index++) {
        CHECK_EQ(sem_init(&taken[index], 1, 0), 0);
        set_signal_handler(numbers[index], acknowledge_signal, SA_RESTART);
        sigaddset(&all_numbers, numbers[index]);
    }
    CHECK_EQ(pthread_sigmask(SIG_BLOCK, &all_numbers, nullptr), 0);
    pid_t child = start_child(run_child);
    thread_group receivers = start_threads(RECEIVER_COUNT, receive_signals);
    join_threads(start_threads(SENDER_COUNT / 2, send_to_own_process));
    CHECK_EQ(reap_child(child), 0);
    STORE(is_done, 1);
    join_threads(receivers);
    for (int index = 0; index < SENDER_COUNT; index++) {
        CHECK(!is_pending(numbers[index]));
        CHECK_ERRNO(sem_trywait(&taken[index]), EAGAIN);
    }
}
