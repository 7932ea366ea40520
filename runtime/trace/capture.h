/*
 * capture.h: copies a thread's state out of a running process.
 *
 * No thread is stopped, so one that runs meanwhile gives a stale or torn record. The
 * program's memory is read through the kernel, which makes a bad address harmless.
 *
 * A thread that runs the program's code is sampled by its own carrier, on request.
 *   trace.sample_order     anyone sets it if it is nullptr. Whoever clears it, the carrier or
 *                          capture_cancel_request, decides whether the request is served
 *   request->sample        the carrier's, from then until its release of `thread`
 */
#pragma once

#include "runtime/sched/carrier.h"
#include "runtime/trace/protocol.h"

/* Returns how many bytes could be read. */
size_t capture_memory(void *destination, uintptr_t from, size_t size);

void capture_call_name(char name[CALL_NAME_SIZE], long number);

/* Sets what is in a summary, with no system call unless the thread is in one. */
void capture_thread_summary(const struct thread *thread, struct thread_record *record);
/* Sets all but the details of `record->descriptor`. */
void capture_thread(const struct thread *thread, struct thread_record *record);
/* Adds those details. A task with a descriptor table of its own gets no socket addresses. */
void capture_descriptor(struct descriptor_record *record, bool shares_fd_table);

/* Whether the thread is in a call, so that capture_stack applies. If not, request a sample. */
bool capture_is_direct(const struct thread *thread);
void capture_stack(const struct thread *thread, struct stack_sample *sample);
/* How much stack a thread in a call is using, or zero if that is not known. */
size_t capture_stack_depth(const struct thread *thread);

/* A request that a carrier sample its own thread. */
struct sample_order {
    struct stack_sample *sample;
    const struct thread *thread; /* the one that was sampled; nullptr until then */
};

/* False if the carrier has another request. The sample is empty until the request is served. */
bool capture_request_sample(struct carrier *carrier, struct sample_order *request);
/* After this, the request has either been served or will never be. */
void capture_cancel_request(struct carrier *carrier, struct sample_order *request);
/* The kick handler's side. */
void capture_serve_request(struct carrier *self, const struct context *interrupted);
