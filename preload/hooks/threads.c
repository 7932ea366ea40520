/* threads.c: activates the runtime at the first thread, and marks the mappings of new stacks. */
#include "preload/hooks/next.h"
#include "preload/hooks/symbol_lookup.h"
#include "preload/startup.h"
#include "runtime/base/platform.h"
#include "runtime/sched/carrier.h"
#include "runtime/signal/sampling.h"

/* Activation calls the loader, which would discard a dlerror string that the program has yet to
 * read. */
COLD static void expect_thread(void) {
    if (!shim_may_activate())
        return;
    void *absent = nullptr;
    void **state = symbol_find_libc_tls("__libc_dlerror_result") ?: &absent;
    void *pending_error = *state;
    *state = nullptr;
    shim_expect_thread();
    *state = pending_error ?: *state;
}

static void mark_creating(bool creating) {
    if (runtime_mode == MODE_ACTIVE)
        thread_of_caller()->memory.creating_thread = creating;
}

static void begin_creating(void) {
    if (unlikely(runtime_mode != MODE_ACTIVE))
        expect_thread();
    mark_creating(true);
}

static int end_creating(int result) {
    mark_creating(false);
    return result;
}

HOOK int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *),
                        void *argument) {
    begin_creating();
    return end_creating(NEXT(pthread_create)(thread, attributes, body, argument));
}

HOOK int thrd_create(thrd_t *thread, thrd_start_t body, void *argument) {
    begin_creating();
    return end_creating(NEXT(thrd_create)(thread, body, argument));
}

/*
 * libc also starts threads itself, for timers, message queues and asynchronous I/O. However its
 * pthread_create was reached, it calls the loader for the TLS of a new or a cached stack, before
 * clone. If a later glibc stops doing so, such a first thread leaves the process on kernel threads.
 */
HOOK void *_dl_allocate_tls(void *control_block) {
    if (unlikely(runtime_mode == MODE_INACTIVE))
        expect_thread();
    return NEXT(_dl_allocate_tls)(control_block);
}

HOOK void *_dl_allocate_tls_init(void *control_block, bool is_main_thread) {
    if (unlikely(runtime_mode == MODE_INACTIVE))
        expect_thread();
    return NEXT(_dl_allocate_tls_init)(control_block, is_main_thread);
}

/* For a timer that exists before the runtime is activated. */
static void note_timer(clockid_t clock, const struct sigevent *event) {
    int notification = event ? event->sigev_notify : SIGEV_SIGNAL;
    if (notification == SIGEV_THREAD_ID)
        fetch_or(&platform.signals_targeting_main, SIGNAL_BIT(event->sigev_signo));
    else if (notification == SIGEV_SIGNAL && is_cpu_clock(clock))
        fetch_or(&platform.signals_of_cpu_timers, SIGNAL_BIT(event ? event->sigev_signo : SIGALRM));
}

#define TIMER_HOOK(field)                                                                 \
    HOOK int versioned_##field(clockid_t clock, struct sigevent *event, timer_t *timer) { \
        int result = NEXT(field)(clock, event, timer);                                    \
        if (!result && runtime_mode == MODE_INACTIVE)                                     \
            note_timer(clock, event);                                                     \
        return result;                                                                    \
    }

TIMER_HOOK(old_timer_create)
TIMER_HOOK(timer_create)
EXPORT_AS(versioned_old_timer_create, "timer_create@GLIBC_2.2.5")
EXPORT_AS(versioned_timer_create, "timer_create@GLIBC_2.3.3")
EXPORT_AS(versioned_timer_create, "timer_create@@GLIBC_2.34")
