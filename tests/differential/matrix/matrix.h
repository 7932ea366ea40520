// The parking matrix: one blocking call for each combination of a row of runtime/io/parking.def, a
// way to call, and a state of the file. It prints the outcomes, which must not depend on vtshim.
#pragma once
#include "harness.h"

enum direction { READING, WRITING };

enum trait {
    IS_SOCKET = 1,
    IS_STREAM = 2,
    IS_WRITABLE = 4, // a write to it can block
    IS_LISTENER = 8,
    IS_POLL_ONLY = 16,
    HAS_PEER = 32,
    IS_SCARCE = 64, // few can exist, or each is slow to close
    MAY_PIN = 128,  // vtshim need not park on it

};

struct test_case;

struct file_type {
    const char *name;
    int traits;
    bool (*open)(struct test_case *); // sets `fd` and `peer`; false if the kernel lacks the type
    void (*deliver)(struct test_case *, const char *bytes); // makes `fd` readable
    int domain, type, protocol;
};

// One option, flag or ioctl.
struct modifier {
    const char *name;
    enum { NO_MODIFIER, SOCKET_OPTION, CALL_FLAG, IOCTL_REQUEST } type;
    int level; // or the direction of a flag
    unsigned number;
    int sample;
    bool may_pin;
};

struct call_type {
    const char *name;
    enum direction direction;
    int required_traits;
    bool takes_flags, is_poll;
    long (*make)(struct test_case *, int flags);
};

// How vtshim comes to know the file.
enum origin {
    CREATED_AFTER_THREADS,
    CREATED_BEFORE_THREADS,
    CHANGED_THROUGH_DUPLICATE,
    ORIGIN_COUNT
};

// How much the call can transfer before the event.
enum supply { NOTHING, PART_BEFORE_CALL, PART_DURING_CALL, EVERYTHING, SUPPLY_COUNT };

enum event {
    TRANSFER,
    PEER_CLOSE,
    PEER_SHUTDOWN,
    OWN_SHUTDOWN,
    RESET,
    TIMEOUT,
    SIGNAL,
    REPLACEMENT, // of the number by dup2, and then a transfer
    EVENT_COUNT
};

enum { READ_SIZE = 8, LARGE_WRITE_SIZE = 256 << 10, SMALL_WRITE_SIZE = 16 };

struct test_case {
    const struct file_type *file;
    const struct modifier *modifier;
    const struct call_type *call;
    enum origin origin;
    enum supply supply;
    enum event event;

    int fd, peer;
    int duplicate; // of a replaced file that is made ready through itself, or -1
    pthread_t thread;
    size_t write_size;
    long queued_count, drained_count; // bytes written before the call, and bytes that `peer` read
    int return_phase;                 // -1 until the call has returned
    long result;
    int sigpipe_count;
    char bytes[128], details[48];
};

// files.c
extern const struct file_type file_types[];
extern const struct modifier modifiers[];
extern const int file_type_count, modifier_count;
bool apply_modifier(const struct modifier *modifier, int fd);
void close_case_files(struct test_case *test);

// calls.c
extern const struct call_type call_types[];
extern const int call_type_count;
extern char write_payload[LARGE_WRITE_SIZE];

// batch.c. Runs the cases at once, in phases, and prints a line for each that starts with the phase
// in which its call returned. `expected_phases` is nullptr in the reference run.
void run_batch(struct test_case *cases, int count, const char *expected_phases);
bool case_may_pin(const struct test_case *test);
