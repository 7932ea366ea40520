/*
 * registry.h: thread records and their ids.
 *
 * An id is a generation (6 bits, never zero), a block (13 bits) and an offset (9 bits). So it lies
 * past every kernel id, finds its record without a search, and still fits the 28 bits of a CPU
 * clock's id. Each block is leased to one process at a time. Main keeps the process's id.
 */
#pragma once

#include "runtime/sched/carrier.h"

constexpr int FIRST_VIRTUAL_ID = 1 << 22;
constexpr int ID_LIMIT = 1 << 28;
constexpr int ID_BLOCK_SIZE = 512;
constexpr int ID_BLOCK_COUNT = FIRST_VIRTUAL_ID / ID_BLOCK_SIZE;

static inline bool is_virtual_id(long id) { return id >= FIRST_VIRTUAL_ID && id < ID_LIMIT; }

/* Returns main's record, or nullptr. */
struct thread *registry_start(void);

/* Leases a block unless the next new record has an id already. False if none can be leased. */
[[nodiscard]] bool registry_reserve_id(void);
bool registry_has_block(int block);

/* A record in state NEW, not yet alive. nullptr past the thread limit, or without memory or id. */
struct thread *registry_allocate(void);
void registry_free(struct thread *thread);

/* The live thread with this id, with its lock held, or nullptr. */
struct thread *thread_lock_by_id(int id);
/* Without the lock, for a caller that can tolerate a stale answer. */
struct thread *thread_find_by_id(int id);
struct thread *get_main_thread(void);

/* These three visit every carrier. The counts include threads that are exiting. */
unsigned count_live_threads(void);
unsigned count_listed_threads(void); /* as procfs has it: main stays, as a zombie */
uint64_t count_started_threads(void);

/* How many records exist, which bounds the number of threads. */
unsigned registry_get_size(void);
/* The array of struct thread, for random access and for readers of a core file. */
const struct sparse_array *registry_get_records(void);

/* The first live thread at or after *index, which moves past it. */
struct thread *registry_next(unsigned *index);
#define threads_for_each(each)                           \
    for (unsigned index_ = 0, once_ = 1; once_; once_--) \
        for (struct thread * each; (each = registry_next(&index_));)
