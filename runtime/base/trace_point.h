/*
 * trace_point.h: what happens to threads and carriers, for whoever watches.
 *
 * Each event is a USDT probe, vtshim:NAME, with two arguments: an id and a detail. It also goes
 * to the recorder if there is one, which must not print, allocate, lock or unwind.
 */
#pragma once

#include "runtime/base/common.h"

#include <sys/sdt.h>

/* name, whose id, the detail */
#define EVENTS(X)                                   \
    X(start, "thread", "its creator")               \
    X(end, "thread", "nothing")                     \
    X(submit, "thread", "the slot")                 \
    X(submit_failed, "creator", "the error number") \
    X(mount, "thread", "the carrier")               \
    X(unmount, "thread", "the carrier")             \
    X(park, "thread", "the cause")                  \
    X(unpark, "thread", "nothing")                  \
    X(pinned, "thread", "the system call, or -1")   \
    X(spare_started, "carrier", "carriers in use")  \
    X(spare_retired, "carrier", "carriers in use")

#define EVENT_CONSTANT(name, ...) EVENT_##name,
enum event { EVENTS(EVENT_CONSTANT) EVENT_KINDS };

#define EVENT_BIT(name) (1U << EVENT_##name)

/* The recorder is set before any bit is, and gets only the events whose bits are set. */
extern void (*event_recorder)(enum event event, int id, long detail);
extern unsigned recorded_events;

#define event_is_recorded(name) \
    (__atomic_load_n(&recorded_events, __ATOMIC_RELAXED) & EVENT_BIT(name))

#define trace_event(name, id, detail)                 \
    do {                                              \
        STAP_PROBE2(vtshim, name, id, detail);        \
        if (unlikely(event_is_recorded(name)))        \
            event_recorder(EVENT_##name, id, detail); \
    } while (0)
