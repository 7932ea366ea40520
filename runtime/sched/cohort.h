/*
 * cohort.h: decides whether a slot's threads compute together, and then send together.
 *
 * A server's request runs through far more code than the caches and predictors hold, and each send
 * evicts more of it. So a thread that is about to answer a request may wait until other threads
 * have come as far. That only changes the order in which threads run.
 *
 * It does not always pay, so the slot measures. An *epoch* is a fixed number of requests. Now and
 * then one epoch is a *trial* of the other mode, and is compared with the epoch before it.
 *
 * Only a slot's owner uses this state.
 */
#pragma once

#include "runtime/base/clock.h"

constexpr unsigned COHORT_SIZE = 32;
/* A cohort that has not filled goes on after this, which bounds the added latency. */
constexpr nanos MAX_COHORT_DELAY = 2 * MILLISECOND;
constexpr unsigned REQUESTS_PER_EPOCH = 256;

struct epoch_cost {
    nanos cpu_time, elapsed;
};

/* All zeroes is one with cohorts off. */
struct cohort_tuner {
    bool enabled;
    bool in_trial;
    int8_t trial_score; /* trials won, less those lost */
    uint8_t epochs_until_trial;
    struct epoch_cost previous;
};

/* Whether threads wait for each other in the present epoch. */
static inline bool cohort_is_in_use(const struct cohort_tuner *tuner) {
    return tuner->enabled != tuner->in_trial;
}

void cohort_end_epoch(struct cohort_tuner *tuner, struct epoch_cost cost);
