#include "runtime/sched/cohort.h"

/* One epoch is a noisy measurement, so the mode changes only after this many more wins. */
constexpr int WINNING_SCORE = 3;
/* Each lost trial below zero doubles the time to the next, so a settled slot loses little. */
constexpr int LOWEST_SCORE = -5;

/* Elapsed time shows the cost to clients that share the CPU. A twentieth of it is noise. */
static bool do_cohorts_pay(struct epoch_cost with, struct epoch_cost without) {
    return with.cpu_time < without.cpu_time &&
           with.elapsed < without.elapsed + without.elapsed / 20;
}

static void score_trial(struct cohort_tuner *tuner, struct epoch_cost trial) {
    bool won = tuner->enabled ? !do_cohorts_pay(tuner->previous, trial)
                              : do_cohorts_pay(trial, tuner->previous);
    tuner->trial_score = (int8_t)MAX(tuner->trial_score + (won ? 1 : -1), LOWEST_SCORE);
    if (tuner->trial_score == WINNING_SCORE) {
        tuner->enabled = !tuner->enabled;
        tuner->trial_score = -WINNING_SCORE;
    }
    tuner->epochs_until_trial = (1 << MAX(-tuner->trial_score, 0)) - 1;
}

void cohort_end_epoch(struct cohort_tuner *tuner, struct epoch_cost cost) {
    if (tuner->in_trial) {
        score_trial(tuner, cost);
        tuner->in_trial = false;
    } else if (tuner->epochs_until_trial) {
        tuner->epochs_until_trial--;
    } else {
        tuner->previous = cost;
        tuner->in_trial = true;
    }
}
