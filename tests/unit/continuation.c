#include "runtime/sched/continuation.h"

#include <criterion/criterion.h>
#include <fenv.h>
#include <pthread.h>
#include <string.h>
#include <unwind.h>

constexpr int STACK_SIZE = 64 << 10;

static struct continuation runner, first, second;
static char stacks[2][STACK_SIZE];
static char event_log[16];

static void log_event(char event) { event_log[strlen(event_log)] = event; }

static void create_continuation(struct continuation *fresh, void (*entry)(void *), void *argument) {
    continuation_create(fresh, stacks[fresh == &second] + STACK_SIZE, nullptr, entry, argument);
}

static void log_each_event(void *events) {
    for (const char *event = events;; event++) {
        log_event(*event);
        continuation_yield(&first);
    }
}

Test(continuation, runs_on_request_and_resumes_where_it_yielded) {
    create_continuation(&first, log_each_event, "abc");
    for (int i = 0; i < 3; i++) {
        log_event('.');
        continuation_run(&first, &runner);
    }
    cr_assert_str_eq(event_log, ".a.b.c");
}

static void transfer_to_first(void *unused) {
    log_event('2');
    continuation_transfer(&second, &first);
    log_event('3');
    continuation_yield(&second);
}

Test(continuation, a_transfer_passes_the_runner_on) {
    create_continuation(&first, log_each_event, "1");
    create_continuation(&second, transfer_to_first, nullptr);
    continuation_run(&second, &runner);
    log_event('.');
    continuation_run(&second, &runner);
    cr_assert_str_eq(event_log, "21.3");
}

static void record_frame(void *frame) {
    *(char **)frame = __builtin_frame_address(0);
    continuation_yield(&first);
}

Test(continuation, aligns_any_stack_as_the_abi_requires) {
    for (char *frame, *top = stacks[0] + STACK_SIZE - 16; top <= stacks[0] + STACK_SIZE; top++) {
        continuation_create(&first, top, nullptr, record_frame, &frame);
        continuation_run(&first, &runner);
        cr_assert(frame < top && frame > top - 128 && (uintptr_t)frame % 16 == 0);
    }
}

/* Keeps six values alive across each switch, which takes all the preserved registers. */
__attribute__((noinline)) static long mix_values(long seed, struct continuation *from,
                                                 struct continuation *to) {
    long a = seed, b = seed + 1, c = seed + 2, d = seed + 3, e = seed + 4, f = seed + 5;
    for (int i = 0; i < 8; i++) {
        if (from)
            machine_switch(from, to);
        a ^= f * 3, b += a, c ^= b * 5, d += c, e ^= d, f = (f + e) % 1009;
    }
    return a + b + c + d + e + f;
}

static void mix_forever(void *unused) {
    for (;;)
        mix_values(77, &first, &runner);
}

Test(continuation, keeps_the_preserved_registers) {
    create_continuation(&first, mix_forever, nullptr);
    cr_assert_eq(mix_values(5, &runner, &first), mix_values(5, nullptr, nullptr));
}

/* fegetround reads only the x87's mode. */
static int get_rounding_mode(void) {
    int sse = (int)(__builtin_ia32_stmxcsr() >> 3) & FE_TOWARDZERO;
    return sse == fegetround() ? sse : -1;
}

static void round_downward(void *seen) {
    ((int *)seen)[0] = get_rounding_mode();
    fesetround(FE_DOWNWARD);
    continuation_yield(&first);
    ((int *)seen)[1] = get_rounding_mode();
    continuation_yield(&first);
}

Test(continuation, inherits_the_rounding_mode_and_then_has_its_own) {
    int seen[2];
    fesetround(FE_UPWARD);
    create_continuation(&first, round_downward, seen);
    fesetround(FE_TOWARDZERO);
    for (int i = 0; i < 2; i++) {
        continuation_run(&first, &runner);
        cr_assert_eq(get_rounding_mode(), FE_TOWARDZERO);
    }
    cr_assert(seen[0] == FE_UPWARD && seen[1] == FE_DOWNWARD);
}

static void raise_flags(void *kept) {
    feraiseexcept(FE_DIVBYZERO | FE_OVERFLOW); /* glibc raises one in each unit */
    continuation_yield(&first);
    *(int *)kept = fetestexcept(FE_DIVBYZERO | FE_OVERFLOW);
    continuation_yield(&first);
}

Test(continuation, has_its_own_exception_flags) {
    int kept;
    feclearexcept(FE_ALL_EXCEPT);
    create_continuation(&first, raise_flags, &kept);
    continuation_run(&first, &runner);
    cr_assert_not(fetestexcept(FE_DIVBYZERO | FE_OVERFLOW));
    continuation_run(&first, &runner);
    cr_assert_eq(kept, FE_DIVBYZERO | FE_OVERFLOW);
}

static void record_thread_pointers(void *seen) {
    for (;;) {
        *(char **)seen = machine_get_thread_pointer();
        continuation_yield(&first);
    }
}

static void *run_first(void *unused) {
    runner.thread_pointer = machine_get_thread_pointer();
    continuation_run(&first, &runner);
    return machine_get_thread_pointer() == runner.thread_pointer ? &first : nullptr;
}

Test(continuation, takes_its_tls_to_another_kernel_thread) {
    char *seen = nullptr;
    void *restored;
    pthread_t other;
    continuation_create(&first, stacks[0] + STACK_SIZE, machine_get_thread_pointer(),
                        record_thread_pointers, &seen);
    continuation_run(&first, &runner);
    seen = nullptr;
    pthread_create(&other, nullptr, run_first, nullptr);
    pthread_join(other, &restored);
    cr_assert(seen == machine_get_thread_pointer() && restored);
}

static _Unwind_Reason_Code record_return_address(struct _Unwind_Context *frame, void *last) {
    *(uintptr_t *)last = _Unwind_GetIP(frame) ?: *(uintptr_t *)last;
    return _URC_NO_REASON;
}

static void unwind(void *last) {
    log_event(_Unwind_Backtrace(record_return_address, last) == _URC_END_OF_STACK ? 'y' : 'n');
    continuation_yield(&first);
}

Test(continuation, unwinding_ends_at_its_start) {
    uintptr_t last = 0;
    create_continuation(&first, unwind, &last);
    continuation_run(&first, &runner);
    cr_assert_str_eq(event_log, "y");
    cr_assert(last - (uintptr_t)machine_start < 16);
}
