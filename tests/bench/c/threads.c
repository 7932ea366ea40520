/* threads.c: runs one workload on plain pthreads, and prints the nanoseconds of one operation. */
#include "../../server/common.h"
#include "workloads.h"

static const struct workload {
    const char *name;
    workload_fn *run;
    const char *operation;
} workloads[] = {
    {"create-join", time_create_join, "create a thread and join it"},
    {"create-batch", time_create_batch, "the same, creating 1,000 before joining them"},
    {"handoff", time_handoff, "hand the turn to another thread, by a condition variable"},
    {"ring", time_ring, "pass a token on, in a ring of 1,000 semaphores"},
    {"queue", time_queue, "move an item through a bounded queue, among 200 threads"},
    {"queue-locked", time_locked_queue, "the same, signalling with the mutex held"},
    {"parallel-create", time_parallel_create_join, "create-join, in 8 independent threads"},
    {"parallel-handoff", time_parallel_handoff, "handoff, in 8 independent pairs"},
    {"compute", time_compute, "draw 100 random numbers, in 16 threads"},
    {"mutex", time_contended_mutex, "count under one mutex, in 16 threads"},
    {"files", time_open_read_close, "open, read and close a cached file, in 16 threads"},
    {"fdatasync", time_fdatasync, "write a block and fdatasync it, in 16 threads"},
    {"malloc", time_malloc, "free and malloc up to 4 KiB, in 16 threads"},
    {},
};

int main(int argc, char **argv) {
    double seconds = argc > 2 ? parse_real("SECONDS", argv[2], 0.001, 3600) : 0.3;
    for (const struct workload *workload = workloads; workload->name; workload++) {
        if (select_or_list_case(argv[1], workload->name, workload->operation)) {
            print_cost(run_calibrated(workload->run, seconds));
            return 0;
        }
    }
    return report_no_selection(argv[1]);
}
