/*
 * scenario.h: what a scenario is written with.
 *
 * Its body is the first task. After start_runtime it is also the main thread, which sits on the
 * leader and holds no slot. It keeps its state in PER_ACTIVATION variables, which each run zeroes.
 */
#pragma once

#include "runtime/sched/idle.h"
#include "runtime/sched/wait.h"
#include "tests/model/mock_kernel.h"

struct scenario {
    const char *name;
    void (*body)(void *);
    int max_preemptions;
};

#define SCENARIO(name, max_preemptions)                                      \
    static void name(void *);                                                \
    static const struct scenario *name##_entry __attribute__((used, retain)) \
    __attribute__((section("scenarios"))) =                                  \
        &(const struct scenario){#name, name, max_preemptions};              \
    static void name(void *unused)

/* The monitor's ticks would make up for most lost wake-ups, so most scenarios go without. */
enum monitoring { WITHOUT_TICKS, WITH_TICKS };

/* Returns with one carrier asleep, as activation leaves it. */
void start_runtime(unsigned parallelism, enum monitoring monitoring);
void start_runtime_in_groups(unsigned parallelism, unsigned group_size, enum monitoring monitoring);

/* Starts a virtual thread. */
struct thread *spawn_thread(void (*body)(struct thread *self));
static inline void do_nothing(struct thread *self) {}

/* Goes on until every slot has a carrier, and all of them sleep. */
void assign_all_slots(void);

/* Waits as the runtime's own code does, until the flag is set. Then it returns WAIT_AGAIN. */
enum wait_end await_flag(struct thread *self, const bool *flag, nanos deadline);
void set_flag_and_unpark(bool *flag, struct thread *thread);

/* Makes a system call that blocks the carrier until the flag is set. */
void block_until(struct thread *self, const bool *flag);

/* Waits for quiescence. Requires that every thread has exited, and the pool's counts match. */
void check_final_state(void);
