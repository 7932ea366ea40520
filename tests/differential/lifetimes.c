// Scenarios that start and end threads and processes.
#include "workload.h"

enum { READ, POLL, SLEEP, SEMAPHORE, CONDITION, SPIN, WAIT_TYPE_COUNT };

static void run_cleanup(void *arg) {
    struct scenario *scenario = arg;
    scenario->value++;
    if (scenario->variant % WAIT_TYPE_COUNT == CONDITION)
        pthread_mutex_unlock(&scenario->mutex);
}

static void *block_until_cancelled(void *arg) {
    struct scenario *scenario = arg;
    pthread_cleanup_push(run_cleanup, scenario);
    switch (scenario->variant % WAIT_TYPE_COUNT) {
    case READ:
        read_byte(scenario->channel[0]);
        break;
    case POLL:
        poll(&(struct pollfd){scenario->channel[0], POLLIN, 0}, 1, -1);
        break;
    case SLEEP:
        sleep(3600);
        break;
    case SEMAPHORE:
        sem_wait(&scenario->primary_ready);
        break;
    case CONDITION:
        pthread_mutex_lock(&scenario->mutex);
        for (;;)
            pthread_cond_wait(&scenario->changed, &scenario->mutex);
    default:
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
        for (;;)
            LOAD(scenario->value);
    }
    pthread_cleanup_pop(0);
    return NULL;
}

static void start_and_cancel(struct role *role) {
    struct scenario *scenario = role->scenario;
    pthread_t target;
    open_unix_pair(scenario->channel);
    CHECK_EQ(pthread_create(&target, NULL, block_until_cancelled, scenario), 0);
    delay_randomly(role);
    CHECK_EQ(pthread_cancel(target), 0);
    join_cancelled_thread(target);
    record_outcome(role, "wait type %u cleaned up %d times", scenario->variant % WAIT_TYPE_COUNT,
                   scenario->value);
    CHECK(!close(scenario->channel[0]) && !close(scenario->channel[1]));
}

// The child runs a small workload of its own, and exits with a hash of its report.
static void fork_workload(struct role *role) {
    pid_t pid = fork_checked();
    if (!pid) {
        char report[4096] = "";
        closefrom(3); // or the parent's channels would stay open for as long as the child lives
        FILE *stream = fmemopen(report, sizeof report, "w");
        run_workload(role->scenario->variant, true, stream);
        fclose(stream);
        _exit(2 + hash_bytes(0, report, strlen(report)) % 100);
    }
    int exit_code = reap_child(pid);
    CHECK(exit_code >= 2 && exit_code < 102, "the child ended with %d", exit_code);
    record_outcome(role, "the child exited with %d", exit_code);
}

const struct scenario_type cancel_scenario = {"cancel", start_and_cancel, NULL};
const struct scenario_type fork_scenario = {"fork", fork_workload, NULL};
