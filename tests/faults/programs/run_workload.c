// run_workload INSPECTOR: runs the workload once, and prints its count of resource errors. With
// DUMP in the environment it first dumps its threads, which may fail but must not affect them.
#include "workload.h"
#include <spawn.h>

static char *inspector_path;

static void wait_for_dump(void) { CHECK_EQ(read_byte(current_worker->pipe[0]), 'd'); }

// Returns the exit status, or -1 if the inspector could not start.
static int run_inspector(void) {
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    pid_t child;
    char *arguments[] = {inspector_path, "dump", pid, nullptr};
    if (posix_spawn(&child, inspector_path, nullptr, nullptr, arguments, environ))
        return -1;
    return reap_child(child);
}

static void dump_threads(struct worker *worker) {
    if (worker == workers)
        printf("dump status %d\n", run_inspector());
    write_byte(worker->pipe[1], 'd');
}

int main(int argc, char **argv) {
    CHECK(argc == 2 && !unsetenv("LD_PRELOAD"));
    inspector_path = argv[1];
    prepare_workload();
    if (getenv("DUMP"))
        run_phase(&(struct phase){wait_for_dump, dump_threads});
    run_workload();
    printf("%d resource errors\n", resource_error_count);
}
