// workload SEED: generates a workload, runs it, and prints each role's outcome.
#include "workload.h"

static const struct scenario_type *const scenario_types[] = {
    &fork_scenario, // first, so that a forked child can exclude it
    &mutex_scenario,     &mutex_scenario,       &rwlock_scenario,         &condition_scenario,
    &timeout_scenario,   &transfer_scenario,    &transfer_scenario,       &peer_close_scenario,
    &shutdown_scenario,  &closed_send_scenario, &closed_receive_scenario, &restart_scenario,
    &interrupt_scenario, &sigwait_scenario,     &cancel_scenario,         &fallback_scenario,
};

struct worker {
    struct workload *workload;
    pthread_t id;
    int index;
};

// SplitMix64.
unsigned get_random(uint64_t *random_state, unsigned bound) {
    uint64_t z = *random_state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return (z ^ z >> 31) % bound;
}

// Changes the interleaving, but no outcome.
void delay_randomly(struct role *role) {
    unsigned choice = get_random(&role->random_state, 6),
             amount = get_random(&role->random_state, 200);
    if (choice == 0)
        sched_yield();
    if (choice == 1)
        usleep(amount);
    if (choice == 2)
        for (volatile unsigned spin = 20 * amount; spin; spin--) {
        }
}

void record_outcome(struct role *role, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(role->outcome, sizeof role->outcome, format, arguments);
    va_end(arguments);
}

// FNV-1a.
uint32_t hash_bytes(uint32_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 16777619;
    return hash;
}

static void generate_scenario(struct workload *workload, struct scenario *scenario,
                              uint64_t *random_state) {
    scenario->workload = workload;
    scenario->type =
        scenario_types[workload->is_nested +
                       get_random(random_state, ARRAY_SIZE(scenario_types) - workload->is_nested)];
    scenario->variant = get_random(random_state, UINT32_MAX);
    scenario->primary.scenario = scenario->secondary.scenario = scenario;
    scenario->primary.worker_index = get_random(random_state, workload->worker_count);
    scenario->primary.random_state = get_random(random_state, UINT32_MAX);
    scenario->secondary.worker_index = (scenario->primary.worker_index + 1 +
                                        get_random(random_state, workload->worker_count - 1)) %
                                       workload->worker_count;
    scenario->secondary.random_state = get_random(random_state, UINT32_MAX);
    CHECK(!sem_init(&scenario->primary_ready, 0, 0) && !sem_init(&scenario->secondary_ready, 0, 0));
    CHECK(!pthread_mutex_init(&scenario->mutex, NULL) &&
          !pthread_cond_init(&scenario->changed, NULL));
}

static void make_shared_objects(struct workload *workload) {
    static const int types[MUTEX_COUNT] = {PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_RECURSIVE,
                                           PTHREAD_MUTEX_ADAPTIVE_NP, PTHREAD_MUTEX_ERRORCHECK};
    for (int i = 0; i < MUTEX_COUNT; i++) {
        pthread_mutexattr_t attributes;
        CHECK(!pthread_mutexattr_init(&attributes) &&
              !pthread_mutexattr_settype(&attributes, types[i]));
        if (i == MUTEX_COUNT - 1)
            CHECK_EQ(pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT), 0);
        CHECK_EQ(pthread_mutex_init(&workload->mutexes[i], &attributes), 0);
    }
    CHECK(!pthread_rwlock_init(&workload->rwlock, NULL) &&
          !pthread_mutex_init(&workload->listener_lock, NULL));
    workload->listener = open_tcp_listener(&workload->address);
}

static void *run_worker(void *arg) {
    const struct worker *self = arg;
    struct workload *workload = self->workload;
    for (struct scenario *scenario = workload->scenarios;
         scenario < workload->scenarios + workload->scenario_count; scenario++) {
        if (scenario->primary.worker_index == self->index)
            scenario->type->primary(&scenario->primary);
        if (scenario->secondary.worker_index == self->index && scenario->type->secondary)
            scenario->type->secondary(&scenario->secondary);
    }
    return NULL;
}

static void print_outcomes(const struct workload *workload, FILE *report) {
    for (const struct scenario *scenario = workload->scenarios;
         scenario < workload->scenarios + workload->scenario_count; scenario++) {
        fprintf(report, "%s: thread %d: %s", scenario->type->name, scenario->primary.worker_index,
                scenario->primary.outcome);
        if (scenario->type->secondary)
            fprintf(report, "; thread %d: %s", scenario->secondary.worker_index,
                    scenario->secondary.outcome);
        fputc('\n', report);
    }
    for (int i = 0; i < MUTEX_COUNT; i++)
        fprintf(report, "mutex %d guarded %ld\n", i, workload->mutex_sums[i]);
    fprintf(report, "the rwlock guarded %ld\n", workload->rwlock_sums[0]);
}

void run_workload(uint64_t seed, bool is_nested, FILE *report) {
    struct worker workers[MAX_WORKERS];
    struct workload *workload = calloc(1, sizeof *workload);
    CHECK(workload);
    workload->is_nested = is_nested;
    workload->worker_count = 2 + get_random(&seed, MAX_WORKERS - 1);
    workload->scenario_count =
        is_nested ? 4 : MAX_SCENARIOS / 2 + get_random(&seed, MAX_SCENARIOS / 2);
    for (int i = 0; i < workload->scenario_count; i++)
        generate_scenario(workload, &workload->scenarios[i], &seed);
    make_shared_objects(workload);
    workload->allows_fallback = !get_random(&seed, 3);

    int worker_count = workload->worker_count;
    for (int i = 0; i < MAX_WORKERS; i++)
        workers[i] = (struct worker){.workload = workload, .index = i};
    for (int i = 1; i < worker_count; i++)
        CHECK_EQ(pthread_create(&workers[i].id, NULL, run_worker, &workers[i]), 0);
    run_worker(&workers[0]);
    for (int i = 1; i < worker_count; i++)
        CHECK_EQ(pthread_join(workers[i].id, NULL), 0);
    print_outcomes(workload, report);
    free(workload);
}

static void wait_for_cancellation(int i) { pause(); }

// glibc's first cancellation installs a handler and loads the unwinder. Natively too, a fork at
// that moment leaves the child with half of each.
static void initialize_cancellation(void) {
    cancel_threads(start_threads(1, wait_for_cancellation));
}

int main(int argc, char **argv) {
    CHECK(argc == 2, "usage: workload SEED");
    initialize_cancellation();
    set_signal_handler(SIGPIPE, SIG_IGN, 0);
    mask_signal(SIG_BLOCK, SIG_INTERRUPTS);
    mask_signal(SIG_BLOCK, SIG_AWAITED);
    run_workload(strtoull(argv[1], NULL, 10), false, stdout);
}
