// A workload is a seeded list of scenarios. Each has a primary role and may have a secondary one,
// which run on different worker threads.
//
// Every worker runs its roles in the order of the list, so both roles of the first unfinished
// scenario can always run and nothing deadlocks. Each role has its own random state and records
// only what every legal schedule must produce, so a seed has exactly one correct output.
#pragma once
#include "harness.h"
#include "support/streams.h"

enum { MUTEX_COUNT = 4, MAX_WORKERS = 8, MAX_SCENARIOS = 48 };
// Every worker masks the last two, and accepts them only inside a scenario.
#define SIG_HANDLED SIGUSR1
#define SIG_INTERRUPTS SIGUSR2
#define SIG_AWAITED SIGRTMIN

struct role {
    struct scenario *scenario;
    int worker_index;
    uint64_t random_state;
    char outcome[128];
};

struct scenario_type {
    const char *name;
    void (*primary)(struct role *);
    void (*secondary)(struct role *); // or nullptr
};

struct scenario {
    struct workload *workload;
    const struct scenario_type *type;
    struct role primary, secondary;
    unsigned variant; // a random value that both roles read

    // State that the two roles share.
    sem_t primary_ready, secondary_ready;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    pthread_t secondary_thread;
    int channel[2], value;
    unsigned char *buffer;
};

struct workload {
    int worker_count, scenario_count;
    bool is_nested;
    bool allows_fallback; // a fallback is permanent, so most workloads have none
    struct scenario scenarios[MAX_SCENARIOS];

    pthread_mutex_t mutexes[MUTEX_COUNT];
    long mutex_sums[MUTEX_COUNT];
    pthread_rwlock_t rwlock;
    long rwlock_sums[2]; // equal whenever the rwlock is free

    pthread_mutex_t listener_lock;
    struct sockaddr_in address;
    int listener;
};

// workload.c
unsigned get_random(uint64_t *random_state, unsigned bound);
void delay_randomly(struct role *role);
[[gnu::format(printf, 2, 3)]] void record_outcome(struct role *role, const char *format, ...);
uint32_t hash_bytes(uint32_t hash, const void *bytes, size_t size);
void run_workload(uint64_t seed, bool is_nested, FILE *report);

// channels.c
void open_workload_channel(struct workload *workload, enum channel_type type, int fds[2]);
// The id of the scenario's first stream. The next id is its own too.
unsigned get_stream_id(const struct scenario *scenario);

// fallback.c
void fall_back_randomly(struct role *role);

extern const struct scenario_type mutex_scenario, rwlock_scenario, condition_scenario,
    timeout_scenario; // locks.c
extern const struct scenario_type transfer_scenario, peer_close_scenario,
    shutdown_scenario;                                                           // channels.c
extern const struct scenario_type closed_send_scenario, closed_receive_scenario; // closes.c
extern const struct scenario_type restart_scenario, interrupt_scenario,
    sigwait_scenario;                                             // signals.c
extern const struct scenario_type cancel_scenario, fork_scenario; // lifetimes.c
extern const struct scenario_type fallback_scenario;              // fallback.c
