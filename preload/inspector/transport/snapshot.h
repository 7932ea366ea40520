/* snapshot.h: requests a snapshot from an active process. The inspector exits on any failure. */
#pragma once

#include "preload/inspector/transport/messages.h"
#include "preload/inspector/transport/target.h"

struct snapshot;

/* The scheduler's counters at the start of an answer, and the latest ones that were read. */
struct snapshot_totals {
    struct totals first, last;
};

/* Returns once `totals` are set. snapshot_read_message updates totals->last. */
[[nodiscard]] struct snapshot *snapshot_request(const struct target *target, enum request_kind kind,
                                                struct request_parameters parameters,
                                                struct snapshot_totals *totals);

/* After the last message, frees `snapshot` and returns nullptr. */
[[nodiscard]] const struct message *snapshot_read_message(struct snapshot *snapshot);
