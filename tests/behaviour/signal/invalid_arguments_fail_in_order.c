// With any combination of valid and invalid arguments, a signal or timer call gives the result that
// it gives before the first thread. A timer_create that fails leaves its thread parkable.
#include "harness.h"

constexpr int MAX_VALUE_COUNT = 8;
constexpr int MAX_ARGUMENT_COUNT = 4;
constexpr int MAX_RESULT_COUNT = 4096;
constexpr long PAGE_SIZE = 4096;
constexpr long OWN_ID = -77777; // replaced by the caller's thread id
constexpr long PIDFD_OWN_THREAD = -10000;

struct values {
    int count;
    long each[MAX_VALUE_COUNT];
};
#define VALUES(...)                                                   \
    {                                                                 \
        sizeof((long[]){__VA_ARGS__}) / sizeof(long), { __VA_ARGS__ } \
    }

static char *pages; // writable, inaccessible, read-only
static int expected_errors[MAX_RESULT_COUNT], result_index;
static bool is_recording = true;

static void check_combinations(long number, const struct values arguments[MAX_ARGUMENT_COUNT]) {
    for (int combination = 0;; combination++) {
        long words[MAX_ARGUMENT_COUNT];
        int rest = combination;
        for (int i = 0; i < MAX_ARGUMENT_COUNT; i++) {
            int count = arguments[i].count ?: 1;
            words[i] = arguments[i].each[rest % count];
            words[i] = words[i] == OWN_ID ? gettid() : words[i];
            rest /= count;
        }
        if (rest)
            return;
        int error = syscall(number, words[0], words[1], words[2], words[3]) < 0 ? errno : 0;
        CHECK(result_index < MAX_RESULT_COUNT);
        if (is_recording)
            expected_errors[result_index] = error;
        CHECK(error == expected_errors[result_index],
              "call %ld(%#lx, %#lx, %#lx, %#lx): errno %d, not %d", number, words[0], words[1],
              words[2], words[3], error, expected_errors[result_index]);
        result_index++;
    }
}
#define CHECK_CALL(name, ...) \
    check_combinations(SYS_##name, (struct values[MAX_ARGUMENT_COUNT]){__VA_ARGS__})

static void check_sending_calls(void) {
    static siginfo_t queued = {.si_signo = SIGURG, .si_code = SI_QUEUE};
    static siginfo_t reserved = {.si_signo = SIGURG, .si_code = SI_USER};
    static siginfo_t padded = {.si_code = SI_QUEUE}, unknown = {.si_code = -50};
    padded._sifields._pad[20] = unknown._sifields._pad[20] = 1;
    char *truncated = memcpy(pages + PAGE_SIZE - 48, &queued, 48);
    struct values numbers = VALUES(0, SIGURG, -1, 65);
    struct values ids = VALUES(OWN_ID, 0, -1, (1 << 28) - 1);
    struct values groups = VALUES(getpid(), 0, (1 << 28) - 1);
    struct values infos = VALUES((long)&queued, (long)&reserved, (long)&padded, (long)&unknown,
                                 (long)truncated, (long)pages + PAGE_SIZE, 0);
    CHECK_CALL(kill, VALUES(OWN_ID, getpid(), (1 << 28) - 1), numbers);
    CHECK_CALL(tkill, ids, numbers);
    CHECK_CALL(tgkill, groups, ids, numbers);
    CHECK_CALL(rt_sigqueueinfo, ids, numbers, infos);
    CHECK_CALL(rt_tgsigqueueinfo, groups, ids, numbers, infos);
    CHECK_CALL(pidfd_send_signal, VALUES(PIDFD_OWN_THREAD, -1), numbers, infos, VALUES(0, 1, 8));
}

static void check_mask_calls(void) {
    static const struct timespec negative = {0, -1};
    static const stack_t disabled = {.ss_flags = SS_DISABLE}, bad_flags = {.ss_flags = 64};
    static const stack_t too_small = {.ss_size = 1};
    static char output[sizeof(siginfo_t)];
    long inaccessible = (long)pages + PAGE_SIZE, zeroes = inaccessible + PAGE_SIZE;
    struct values inputs = VALUES(zeroes, inaccessible, 0);
    struct values outputs = VALUES((long)output, zeroes, 0);
    struct values sizes = VALUES(8, 0, 4, 16);
    CHECK_CALL(rt_sigaction, VALUES(SIGURG, SIGKILL, 0, 65), inputs, outputs, sizes);
    CHECK_CALL(rt_sigprocmask, VALUES(SIG_BLOCK, 3), inputs, outputs, sizes);
    CHECK_CALL(rt_sigpending, outputs, sizes);
    CHECK_CALL(rt_sigsuspend, VALUES(inaccessible, 0), sizes);
    CHECK_CALL(rt_sigtimedwait, inputs, outputs, VALUES(zeroes, inaccessible, (long)&negative),
               sizes);
    CHECK_CALL(sigaltstack,
               VALUES((long)&disabled, (long)&bad_flags, (long)&too_small, inaccessible, 0),
               outputs);
}

// Each call fails, because the timer's id cannot be stored.
static void check_timer_create(void) {
    struct sigevent events[] = {{.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG},
                                {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = 65},
                                {.sigev_notify = SIGEV_THREAD_ID | 1, .sigev_signo = SIGURG}};
    for (int i = 0; i < ARRAY_SIZE(events); i++)
        events[i]._sigev_un._tid = gettid();
    CHECK_CALL(
        timer_create, VALUES(CLOCK_MONOTONIC, CLOCK_THREAD_CPUTIME_ID, 99),
        VALUES((long)&events[0], (long)&events[1], (long)&events[2], (long)pages + PAGE_SIZE, 0),
        VALUES(0, (long)pages + 2 * PAGE_SIZE));
}

static void check_all_calls(int index) {
    result_index = 0;
    check_timer_create();
    check_sending_calls();
    check_mask_calls();
}

static sem_t checked, released;

static void fail_timer_create_then_block(int index) {
    result_index = 0;
    check_timer_create();
    sem_post(&checked);
    announce_blocking();
    sem_wait(&released);
}

int main(void) {
    pages = mmap(nullptr, 3 * PAGE_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && !mprotect(pages, PAGE_SIZE, PROT_READ | PROT_WRITE) &&
          !mprotect(pages + PAGE_SIZE, PAGE_SIZE, PROT_NONE));
    check_all_calls(0);
    is_recording = false;
    run_in_thread(check_all_calls);
    check_all_calls(0);

    thread_group groups[MANY_THREADS];
    CHECK(!sem_init(&checked, 0, 0) && !sem_init(&released, 0, 0));
    for (int i = 0; i < MANY_THREADS; i++) {
        groups[i] = start_threads(1, fail_timer_create_then_block);
        sem_wait(&checked);
    }
    wait_until_parked(MANY_THREADS);
    for (int i = 0; i < MANY_THREADS; i++)
        sem_post(&released);
    for (int i = 0; i < MANY_THREADS; i++)
        join_threads(groups[i]);
}
