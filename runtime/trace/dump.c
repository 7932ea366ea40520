#include "runtime/trace/dump.h"

#include "runtime/base/kernel.h"
#include "runtime/io/descriptor.h"
#include "runtime/sched/registry.h"
#include "runtime/trace/capture.h"
#include "runtime/trace/modules.h"

constexpr unsigned UNTRACKED_DESCRIPTORS = 1024; /* bound threads use numbers that we never see */
constexpr nanos SAMPLING_BUDGET = 500 * MILLISECOND; /* for all running threads */

constexpr unsigned ITEMS_PER_THROTTLE_CHECK = 64;
constexpr int PROCESS_TO_DUMP_CPU_RATIO = 64;
constexpr int BUSY_CPU_FRACTION = 4; /* a process that uses less than 1/4 of a CPU is not busy */
constexpr nanos MAX_THROTTLED_DURATION = 5 * SECOND;

struct captured_descriptor {
    struct descriptor_record record;
    uint16_t generation;
};

struct dump {
    struct session *session;
    struct captured_descriptor *descriptors; /* indexed by number */
    unsigned descriptor_count, item_count;
    nanos start_time, process_cpu_time_at_start;
};

/* The task was started for this request, so all of its CPU time is the dump's. */
static bool exceeds_cpu_share(const struct dump *dump) {
    nanos own_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
    nanos process_time = clock_read(CLOCK_PROCESS_CPUTIME_ID) - dump->process_cpu_time_at_start;
    nanos elapsed = clock_now() - dump->start_time;
    bool is_busy = (process_time - own_time) * BUSY_CPU_FRACTION > elapsed;
    return is_busy && elapsed < MAX_THROTTLED_DURATION &&
           own_time * PROCESS_TO_DUMP_CPU_RATIO > process_time;
}

/* Call once for each descriptor and each thread. Returns false if the dump must end. */
static bool throttle_dump(struct dump *dump) {
    if (++dump->item_count % ITEMS_PER_THROTTLE_CHECK == 0)
        while (session_may_continue() && exceeds_cpu_share(dump))
            clock_sleep(SESSION_POLL_INTERVAL);
    dump->session->has_failed |= !session_may_continue();
    return !dump->session->has_failed;
}

static uint16_t get_generation(unsigned fd) {
    const struct descriptor *descriptor = descriptor_peek(fd);
    return descriptor ? load_relaxed(&descriptor->generation) : 0;
}

/* Runs while the task still shares the program's descriptor table. */
static void capture_descriptors(struct dump *dump) {
    for (unsigned fd = 0; fd < dump->descriptor_count && throttle_dump(dump); fd++) {
        struct captured_descriptor *captured = &dump->descriptors[fd];
        captured->generation = get_generation(fd);
        captured->record.number = (int)fd;
        capture_descriptor(&captured->record, true);
    }
}

/* A number that has been reused since its capture gets no description. */
static void describe_descriptor(const struct dump *dump, struct descriptor_record *record) {
    unsigned fd = record->number;
    if (fd < dump->descriptor_count && dump->descriptors[fd].generation == get_generation(fd))
        *record = dump->descriptors[fd].record;
}

static void sample_running_thread(struct session *session, const struct thread *thread,
                                  nanos deadline) {
    struct carrier *carrier = load_relaxed(&thread->sched.carrier);
    if (session_sample_carrier(session, carrier, deadline) != thread &&
        load_relaxed(&carrier->current) != thread)
        capture_stack(thread, &session->sample.stack);
}

static void send_threads(struct dump *dump) {
    struct session *session = dump->session;
    nanos budget = SAMPLING_BUDGET;
    modules_send_if_changed(&session->sink);
    threads_for_each(thread) {
        capture_thread(thread, &session->sample.thread);
        describe_descriptor(dump, &session->sample.thread.descriptor);
        if (capture_is_direct(thread)) {
            capture_stack(thread, &session->sample.stack);
        } else {
            nanos deadline = deadline_after(budget);
            sample_running_thread(session, thread, deadline);
            budget = time_until(deadline);
        }
        if (!session_send_sample(session) || !throttle_dump(dump))
            break;
    }
}

void dump_serve_request(struct session *session, uint64_t request) {
    struct dump dump = {.session = session,
                        .descriptor_count = MAX(descriptors_get_end(), UNTRACKED_DESCRIPTORS),
                        .start_time = clock_now(),
                        .process_cpu_time_at_start = clock_read(CLOCK_PROCESS_CPUTIME_ID)};
    size_t size = dump.descriptor_count * sizeof *dump.descriptors;
    dump.descriptors = session_map_memory(size);
    if (!dump.descriptors)
        return;
    capture_descriptors(&dump);
    if (session_open(session, request)) {
        send_threads(&dump);
        session_close(session, 0);
    }
    kernel(munmap, dump.descriptors, size);
}
