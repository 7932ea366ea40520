/*
 * descriptor.h: the cached state of each of the program's descriptor numbers.
 *
 * The state is reset both when a number is closed and when a call returns it. The blocking
 * mode and timeouts belong to the open file, which others may change, so they are cached only
 * while the descriptor is *private*: created while active, and never duplicated, sent or inherited.
 *
 * The lock guards the references, the registration and the closers. The rest is written under
 * the lock or in an attempt (file_ref.h), so that a fact never outlives its file.
 */
#pragma once

#include "runtime/sched/thread.h"

enum descriptor_kind : uint8_t {
    KIND_UNKNOWN,
    KIND_OPENED,          /* by path, so probably a file */
    KIND_FILE,            /* of any type that parking.def does not list, but a socket */
    KIND_UNLISTED_STREAM, /* sockets, from here to KIND_UNLISTED_MESSAGES */
    KIND_TCP,             /* a short read proves that it is drained */
    KIND_UNIX_STREAM,
    KIND_UNIX_MESSAGES,
    KIND_UDP,
    KIND_UNLISTED_MESSAGES,
    KIND_PIPE,
    KIND_TERMINAL,
    KIND_EVENTFD,
    KIND_TIMERFD,
    KIND_SIGNALFD,
    KIND_INOTIFY,
    KIND_EPOLL,
    KIND_THREAD_NAME, /* this and the rest emulate a thread's files in /proc */
    KIND_THREAD_STAT,
    KIND_PROCESS_STAT,
    KIND_THREAD_STATUS,
    KIND_THREAD_DIRECTORY,
    KIND_CGROUP_THREADS, /* these two take a thread's id as text */
    KIND_CGROUP_PROCESSES,
};

/* The text of such a file, as of the last read. A memory_alloc block of `size` bytes. */
struct file_copy {
    size_t size, length, read_to;
    char bytes[];
};

/* Why a call runs pinned. See parking.h. */
enum pin_reason : uint8_t {
    PIN_NONE,
    PIN_CREDENTIALS, /* only a receive with MSG_WAITALL, once it has data */
    PIN_MINIMUM,     /* only a receive on a stream, once it has data */
    PIN_ARGUMENTS,
    PIN_IOCTL,
    PIN_OPTION,
    PIN_ASYNC,
    PIN_EPOLL_SET,
    PIN_FILE_TYPE,
    PIN_FILTER,
};

/* Whether the reason covers all of a descriptor's calls. */
static inline bool is_pinning(enum pin_reason reason) { return reason > PIN_MINIMUM; }

enum direction : uint8_t { READING, WRITING };
constexpr uint8_t KNOWN_TIMEOUTS = 1 << READING | 1 << WRITING;
constexpr uint8_t KNOWN_BLOCKING = 4;
constexpr uint8_t KNOWN_BRIEF_WAIT = 8; /* shifted by the direction */

struct descriptor {
    struct lock lock;
    uint8_t kind;
    bool nonblocking;           /* this and `timeouts` count only while it is private */
    uint8_t known;              /* which of them are known */
    bool has_exceptional_event; /* it has reported a hang-up, an error or urgent data; stays set */
    enum pin_reason pin_reason; /* only rises, until the number is closed */
    uint8_t closer_count;       /* calls that are closing or replacing it */
    uint8_t presumption_count;  /* how often a KIND_OPENED has been presumed a file */
    bool reopened : 1;          /* a call has returned the number since a close began */
    bool lacks_nowait : 1;      /* it refuses RWF_NOWAIT */
    uint16_t poller_index : 14; /* of the set that has its registration */
    uint16_t registered;        /* events that the poller reports for it */
    uint16_t generation; /* tells the poller's events from those of the number's earlier files */
    uint16_t unread;     /* bytes that we have seen written to it and not read; only a hint */
    uint32_t edges;      /* how many events the poller has reported */
    uint32_t drained_at; /* one more than `edges` was before a read that left it empty */
    uint32_t
        epoch; /* the fork epoch while it is private, or else the settings epoch of its query */
    union {
        int peer;      /* the other end of a pipe or pair made here; only a hint */
        int thread_id; /* whose file in /proc it is */
    };
    struct list references;
    union {
        nanos timeouts[2];      /* zero for none */
        struct file_copy *copy; /* guarded by the lock */
    };
} __attribute__((aligned(CACHE_LINE)));

static_assert(sizeof(struct descriptor) == CACHE_LINE, "a call should touch one line");

[[nodiscard]] bool descriptors_start(void);

/* nullptr for a number that we cannot track. Its calls go to the kernel. */
struct descriptor *descriptor_get(long fd);
/* nullptr also if nothing near that number has been tracked. */
struct descriptor *descriptor_peek(long fd);
/* No number at or above this has been tracked. */
unsigned descriptors_get_end(void);

/* Covers every close_range in progress. It is one word, so that a reader needs no lock. */
extern union fd_range {
    uint64_t word;
    struct {
        uint32_t first, count;
    };
} closing_range;

/* The caller holds the lock. */
static inline bool descriptor_is_closing(const struct descriptor *descriptor, int fd) {
    union fd_range range = {load_seq_cst(&closing_range.word)};
    return descriptor->closer_count > descriptor->reopened || fd - range.first < range.count;
}

/* Whether it is known or presumed to have no readiness. A wrong answer only pins the caller. */
bool descriptor_is_plain_file(struct descriptor *descriptor);

/* Whether `kind` and `pin_reason` hold without a query. */
bool descriptor_is_classified(const struct descriptor *descriptor);
/* A query's answer holds for the epoch that was current before the query. */
uint32_t descriptors_get_settings_epoch(void);
void descriptor_set_settings_epoch(struct descriptor *descriptor, uint32_t epoch);
void descriptor_raise_pin_reason(struct descriptor *descriptor, enum pin_reason reason);
/* The same after a call has changed the open file, so that its duplicates are queried again. */
void descriptor_settings_changed(long fd, enum pin_reason reason);

/* Whether the file may have had an unlisted option or ioctl through another number. */
bool fd_has_pinned_inode(int fd);

static inline bool is_socket_kind(enum descriptor_kind kind) {
    return kind >= KIND_UNLISTED_STREAM && kind <= KIND_UNLISTED_MESSAGES;
}
static inline bool is_stream_kind(enum descriptor_kind kind) {
    return kind >= KIND_UNLISTED_STREAM && kind <= KIND_UNIX_STREAM;
}
static inline bool is_message_kind(enum descriptor_kind kind) {
    return kind >= KIND_UNIX_MESSAGES && kind <= KIND_UNLISTED_MESSAGES;
}
static inline bool is_unix_kind(enum descriptor_kind kind) {
    return kind == KIND_UNIX_STREAM || kind == KIND_UNIX_MESSAGES;
}
static inline bool is_thread_file_kind(enum descriptor_kind kind) {
    return kind >= KIND_THREAD_NAME;
}

static inline const char *thread_file_get_suffix(enum descriptor_kind kind) {
    return kind == KIND_THREAD_DIRECTORY ? ""
           : kind == KIND_THREAD_NAME    ? "/comm"
           : kind == KIND_THREAD_STATUS  ? "/status"
                                         : "/stat";
}

/* What poll reports now. */
int fd_poll_events(int fd, uint32_t events);

/* An int at SOL_SOCKET, or -1. */
int socket_get_option(int fd, int name);

/* Resets all state but its references and closers. The caller holds the lock. */
void descriptor_reset(struct descriptor *descriptor);
/* Frees the previous copy. `copy` may be nullptr. The caller holds the lock. */
void descriptor_keep_copy(struct descriptor *descriptor, struct file_copy *copy);

/* For a new open file that nobody else has, and that has no timeouts. The caller holds the lock. */
void descriptor_mark_private(struct descriptor *descriptor, bool nonblocking);

/* What is written to one can be read from the other. */
void descriptors_pair(struct descriptor *first, struct descriptor *second, const int fds[2]);

bool descriptor_is_private(const struct descriptor *descriptor);
void descriptor_mark_shared(long fd);
void descriptors_mark_all_shared(void);

/* After a call that may have changed the blocking mode or a timeout. */
void descriptor_modes_changed(long fd);

/* These return how long a call may wait: 0 for a non-blocking file, NEVER for no timeout. */
nanos fd_query_timeout(int fd, enum descriptor_kind kind, enum direction direction);
/* The caller holds the lock, or it could store a value from before a change. */
nanos descriptor_cache_timeout(struct descriptor *descriptor, int fd, enum direction direction);
/* Negative if it is not cached. */
nanos descriptor_get_cached_timeout(const struct descriptor *descriptor, enum direction direction);

/* A hint for a shared file: it was blocking with no timeout, and its last wait ended soon. */
static inline bool descriptor_waits_briefly(const struct descriptor *descriptor,
                                            enum direction direction) {
    return load_relaxed(&descriptor->known) & KNOWN_BRIEF_WAIT << direction;
}
void descriptor_set_waits_briefly(struct descriptor *descriptor, enum direction direction,
                                  bool waits_briefly);

/* Whether the last read that left it empty began when the poller had reported so many edges. */
static inline bool descriptor_was_drained_at(const struct descriptor *descriptor, uint32_t edges) {
    return load_relaxed(&descriptor->drained_at) == edges + 1;
}

/*
 * True if it has been empty since the poller last reported it. Parking without an attempt is then
 * safe, because the poller has yet to report any data, and is cheaper unless a write is known.
 */
static inline bool descriptor_is_drained(const struct descriptor *descriptor, uint32_t edges) {
    return descriptor_was_drained_at(descriptor, edges) &&
           !load_relaxed(&descriptor->has_exceptional_event) && !load_relaxed(&descriptor->unread);
}

static inline void descriptor_mark_drained(struct descriptor *descriptor, uint32_t edges_before) {
    store_relaxed(&descriptor->drained_at, edges_before + 1);
    store_relaxed(&descriptor->unread, 0);
}

static inline struct descriptor *descriptor_get_peer(const struct descriptor *descriptor) {
    int fd = load_relaxed(&descriptor->peer);
    return fd ? descriptor_peek(fd) : nullptr;
}

static inline void descriptor_count_unread(struct descriptor *descriptor, long change) {
    long unread = load_relaxed(&descriptor->unread) + change;
    store_relaxed(&descriptor->unread, (uint16_t)MIN(MAX(unread, 0), UINT16_MAX));
}
