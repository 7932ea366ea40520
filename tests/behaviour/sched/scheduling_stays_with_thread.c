// A thread's nice value, scheduling policy and timer slack are its own.
#include "support/isolation.h"

enum { MAX_NICE = 19, SLACK_NS = 12345 };

static void set_max_nice(void) { CHECK_EQ(setpriority(PRIO_PROCESS, 0, MAX_NICE), 0); }
static int has_max_nice(void) { return getpriority(PRIO_PROCESS, 0) == MAX_NICE; }

static void set_batch_policy(void) {
    CHECK_EQ(pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0}), 0);
}
static int has_batch_policy(void) { return sched_getscheduler(0) == SCHED_BATCH; }

static void set_slack(void) { CHECK_EQ(prctl(PR_SET_TIMERSLACK, SLACK_NS), 0); }
static int has_slack(void) { return prctl(PR_GET_TIMERSLACK) == SLACK_NS; }

int main(void) {
    if (has_max_nice() || has_batch_policy())
        SKIP("already at a low priority");
    check_isolation_and_parking(set_max_nice, has_max_nice);
    check_isolation_and_parking(set_batch_policy, has_batch_policy);
    check_isolation_and_parking(set_slack, has_slack);
}
