#include "runtime/sched/thread_clock.h"

#include "runtime/base/kernel.h"
#include "runtime/sched/binding.h"

clockid_t clock_translate_to_task(clockid_t clock, int tid) {
    constexpr int CLOCK_KIND_BITS = 7;
    return clock < 0 ? (clock_id_for_task(tid) & ~CLOCK_KIND_BITS) | (clock & CLOCK_KIND_BITS)
                     : clock;
}

clockid_t clock_bind_for_timer(struct thread *self, clockid_t clock) {
    int id = clock_get_thread_id(clock);
    long tid = id < 0 ? -ESRCH : bind_thread(id ?: self->id, BOUND, "a timer on its CPU clock");
    return tid < 0 ? clock : clock_translate_to_task(clock, (int)tid);
}
