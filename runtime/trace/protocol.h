/*
 * protocol.h: the messages from the runtime to the inspector. They hold raw copies, which the
 * inspector interprets.
 *
 * Messages travel in two ways: through the ring of a `struct channel`, to the inspector that
 * watches a process from its activation, and over a socket, to one that has requested a snapshot.
 *
 * The inspector may have more privileges than the program, and so trusts no size, index or
 * terminator in here.
 */
#pragma once

#include "runtime/asm/unwind_registers.h"
#include "runtime/base/trace_point.h"
#include "runtime/sched/carrier.h"

#include <sys/socket.h>
#include <sys/un.h>

constexpr uint32_t PROTOCOL_VERSION = 2;

#define MONITOR_NAME "vtshim"
#define ACTIVATION_STATUS_SECTION ".vtshim_status"
#define ACTIVATION_STATUS_MAGIC "vtshim 2"

constexpr int REASON_SIZE = 160;
constexpr int CALL_NAME_SIZE = 24;
constexpr int MODULE_PATH_SIZE = 1024;
constexpr int STACK_BYTES = 64 << 10;

/*
 * The contents of ACTIVATION_STATUS_SECTION. A process without a monitor cannot answer a request,
 * so the inspector accesses this through /proc/PID/mem. A forked child inherits it.
 *
 * The process sets `is_activating` and then reads `is_detached`, and the inspector does the
 * reverse. So either activation is skipped, or the inspector waits for it and sends a request.
 */
struct activation_status {
    char reason[REASON_SIZE]; /* why the process is on kernel threads permanently, or empty */
    char magic[sizeof ACTIVATION_STATUS_MAGIC];
    uint8_t is_activating;
    uint8_t is_detached; /* only the inspector writes it */
};

struct stack_sample {
    uint64_t registers[DWARF_REGISTERS]; /* all zero if the thread could not be sampled */
    uint64_t base;                       /* where `bytes` came from */
    uint32_t size;
    uint32_t after_call; /* the thread is in the system call that ends at its rip */
    uint8_t bytes[STACK_BYTES];
};

struct descriptor_record {
    int32_t number; /* -1 for none */
    uint32_t mode;  /* zero if nothing more is known */
    union {
        struct {
            struct sockaddr_un local, peer; /* of any family: this is the longest */
        };
        char path[2 *
                  sizeof(struct sockaddr_un)]; /* if it is no socket; may be truncated or empty */
    };
};

/* A loaded object. */
struct module_record {
    uint64_t bias, dynamic_section;
    char path[MODULE_PATH_SIZE];
};

struct thread_record {
    int32_t id, carrier; /* the carrier is zero unless the thread is mounted */
    uint32_t state, is_bound;
    int32_t park_cause; /* -1 unless it waits in the runtime */
    int32_t call;       /* the system call that blocks its carrier, or -1 */
    char call_name[CALL_NAME_SIZE], name[THREAD_NAME_SIZE];
    nanos captured_at;
    nanos since;    /* when its park or its pin began, or its call was first seen */
    nanos deadline; /* of its park */
    uint64_t futex;
    uint64_t exit_word;                  /* the futex on which a join of this thread waits */
    struct descriptor_record descriptor; /* a summary ends after its number */
    uint32_t futex_words[10];            /* as large as a pthread_mutex_t */
    char binding_reason[REASON_SIZE / 2];
    char pin_reason[REASON_SIZE / 2]; /* why a call that usually parks has not */
};

/* Of one interval. Only a summary of `thread` is sent. */
struct thread_usage {
    nanos cpu_time, cpu_time_since_start, delay_sum;
    uint32_t delay_count;
    struct thread_record thread;
};
constexpr size_t THREAD_USAGE_SIZE = offsetof(struct thread_usage, thread.descriptor.mode);

struct thread_sample {
    nanos cpu_time, wait_time; /* in a profile, the time that this sample stands for */
    struct thread_record thread;
    struct stack_sample stack; /* last, since only the bytes in use are sent */
};

static inline size_t get_thread_sample_size(const struct thread_sample *sample) {
    return offsetof(struct thread_sample, stack.bytes) + sample->stack.size;
}

struct pin_end {
    int32_t carrier;
    nanos at;
};

constexpr int MAX_REPORTED_QUEUES = 64;
constexpr int DELAY_BUCKETS_PER_OCTAVE = 4;
constexpr int DELAY_BUCKETS = 64 * DELAY_BUCKETS_PER_OCTAVE;

static inline unsigned get_delay_bucket(nanos delay) {
    int power = 63 - __builtin_clzl(MAX(delay, DELAY_BUCKETS_PER_OCTAVE));
    return power * DELAY_BUCKETS_PER_OCTAVE +
           (MAX(delay, DELAY_BUCKETS_PER_OCTAVE) >> (power - 2)) % DELAY_BUCKETS_PER_OCTAVE;
}
static inline double get_delay_bucket_limit(unsigned bucket) {
    return (double)(1UL << bucket / DELAY_BUCKETS_PER_OCTAVE) *
           (1 + (bucket % DELAY_BUCKETS_PER_OCTAVE + 1.0) / DELAY_BUCKETS_PER_OCTAVE);
}

struct delay_histogram {
    uint64_t counts[DELAY_BUCKETS];
    nanos sum;
};

/* Since activation, for one system call, for "CPU-bound" or for "bound". */
struct pin_total {
    char reason[CALL_NAME_SIZE];
    uint64_t count;
    nanos time;
};

/* Counters that need no iteration over the threads. */
struct totals {
    nanos now;
    uint64_t threads_started, switches, steals, parks[PARK_CAUSES];
    uint32_t parallelism, slots, carriers, spares;
    uint32_t libc_patched;
};

/* Figures that need an iteration over all threads, or a measurement interval. */
struct thread_statistics {
    uint32_t states[STATES], bound, timers, registrations, queues[MAX_REPORTED_QUEUES];
    uint64_t stack_address_space, stack_depth;
    struct delay_histogram delays_before, delays_after; /* cumulative, around the interval */
};

constexpr int TRAP_SITES = 1024;

struct trap_site {
    uint64_t address, count;
    char call_name[CALL_NAME_SIZE];
};

/* What a report needs besides pins and totals. */
struct report_counters {
    uint32_t peak_bound, spares_started;
    uint64_t pins_lost, traps;
    struct trap_site trap_sites[TRAP_SITES];
    int32_t threads, peak_threads, peak_carriers;
};

enum message_type : uint32_t {
    MESSAGE_HELLO,             /* uint32_t: PROTOCOL_VERSION. It opens a snapshot */
    MESSAGE_TOTALS,            /* struct totals. It is the second message, and may come again */
    MESSAGE_THREAD_STATISTICS, /* struct thread_statistics */
    MESSAGE_MODULE,            /* struct module_record; a module may be repeated */
    MESSAGE_THREAD,  /* struct thread_sample; for a report, a pin that has reached the threshold */
    MESSAGE_PIN_END, /* struct pin_end */
    MESSAGE_PIN_TOTAL,       /* struct pin_total */
    MESSAGE_THREAD_USAGE,    /* struct thread_usage */
    MESSAGE_REPORT_COUNTERS, /* struct report_counters */
    MESSAGE_GOODBYE,         /* int32_t: 0 or -errno. A snapshot without it is incomplete */
};

struct message_header {
    uint32_t type, size;
};

/* A request is the value of a queued SIGNAL_INSPECT: a random number, with this in its low byte. */
enum request_kind : uint8_t {
    REQUEST_DUMP,
    REQUEST_STATUS,
    REQUEST_USAGE,
    REQUEST_REPORT,
    REQUEST_PROFILE,
    REQUEST_DETACH,
    REQUEST_KINDS
};

/* The inspector sends this, and nothing else, once it has accepted the connection. */
struct request_parameters {
    nanos duration, pin_threshold;
};

#define DETACH_REASON "vtshim detach was run"

/* The abstract socket at which the inspector listens. */
static inline struct sockaddr_un get_request_address(uint64_t request) {
    struct sockaddr_un address = {AF_UNIX, "\0vtshim-"};
    for (char *digit = address.sun_path + sizeof "vtshim-"; request; request /= 10)
        *digit++ = (char)('0' + request % 10);
    return address;
}

struct event_record {
    nanos at;
    int32_t id, detail, carrier;
    uint32_t event;
};

constexpr int RING_SIZE = 4 << 20;
constexpr int RECORDED_EVENTS = 1 << 18;

/* The descriptors that a watcher inherits. The socket is shut down when recording ends. */
constexpr int WATCHER_CHANNEL = 3;
constexpr int WATCHER_SOCKET = 4;

/* Memory that the process shares with its watcher, which can read it even after SIGKILL. */
struct channel {
    uint32_t version;
    uint32_t has_final_sample; /* it stays zero at an exec, and at SIGKILL */
    int32_t fatal_signal;
    char reason[REASON_SIZE]; /* why the process went on with kernel threads, if it did */
    nanos began;
    struct totals totals; /* as of the last sample */
    struct report_counters counters;
    uint64_t event_count; /* the ring below keeps the latest */

    /* Cumulative byte counts. */
    alignas(CACHE_LINE) uint64_t written;
    uint64_t read;
    uint8_t ring[RING_SIZE];
    struct event_record events[RECORDED_EVENTS];
};
