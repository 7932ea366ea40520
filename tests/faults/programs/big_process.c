// big_process THREADS STACK_KIB exit|abort: parks that many threads, and prints what a fork_end_ms
// child costs. Then it prints the time, in milliseconds since 1970, and exits or aborts.
#include "harness.h"

static void sleep_forever(int index) {
    announce_blocking();
    pause();
}

static long *child_page_tables_kib;
static void record_page_tables(void) {
    *child_page_tables_kib = read_status_field("/proc/self/status", "VmPTE:");
}

int main(int argc, char **argv) {
    pthread_attr_t attributes;
    CHECK(argc == 4 && !pthread_attr_init(&attributes) &&
          !pthread_attr_setstacksize(&attributes, strtol(argv[2], nullptr, 10) << 10));
    child_page_tables_kib = map_shared_memory(sizeof *child_page_tables_kib);
    static thread_group threads;
    threads =
        start_threads_with_attributes(strtol(argv[1], nullptr, 10), sleep_forever, &attributes);
    wait_until_blocked(threads.count);

    long start_ms = get_time_ms();
    pid_t child = start_child(record_page_tables);
    long fork_end_ms = get_time_ms();
    CHECK_EQ(reap_child(child), 0);
    dprintf(1, "reserved_kib %ld\nresident_kib %ld\nchild_page_tables_kib %ld\nfork_ms %ld\n",
            read_status_field("/proc/self/status", "VmSize:"),
            read_status_field("/proc/self/status", "VmRSS:"), *child_page_tables_kib,
            fork_end_ms - start_ms);
    dprintf(1, "exit_time_ms %ld\n", read_clock_ms(CLOCK_REALTIME));
    if (!strcmp(argv[3], "abort"))
        abort();
}
