/* harness.h: timing, thread and system helpers for the workloads. Every failure ends the program.
 */
#pragma once

#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>

#define CHECK(condition) ((condition) ? (void)0 : err(1, "%s", #condition))

/* /tmp is often in memory, where fdatasync does nothing. */
#define SCRATCH_TEMPLATE "/var/tmp/vtshim-bench.XXXXXX"

constexpr int PAGE_BYTES = 4096;
constexpr int EXIT_UNAVAILABLE = 77; /* this machine cannot run the workload, so it is skipped */

/* Does about `operations` operations, and returns the nanoseconds that each took. */
typedef double workload_fn(long operations);

/* One worker's share of a workload. `worker_index` starts at 0. */
typedef void worker_fn(int worker_index, long operations);

double read_clock_ns(clockid_t clock);
double get_monotonic_ns();
void compute_for_ns(long duration_ns); /* makes no system call */

pthread_t start_thread(void *(*function)(void *), void *argument);
void join_thread(pthread_t thread);
void *do_nothing(void *argument);

/* Divides `operations` among `size` threads. Thread creation and exit are not timed. */
double run_workers(int size, worker_fn *function, long operations);

/* Repeats `workload` with more operations each time, until one run lasts about `seconds`. */
double run_calibrated(workload_fn *workload, double seconds);

/* Returns whether `argument` is `name`. Without an argument, prints the case as a line of a list.
 */
bool select_or_list_case(const char *argument, const char *name, const char *description);
/* Returns the exit status for when no case was selected, which is an error unless listing. */
int report_no_selection(const char *argument);
void print_cost(double ns);

/* system.c */
int count_usable_cpus();
void sleep_ns(long duration_ns);                    /* less than a second */
void *map_memory(size_t size, int sharing, int fd); /* anonymous if `fd` is -1 */
int create_memory_file(size_t size);
int create_scratch_file(char *template); /* with one block */
void write_block(int fd);
sigset_t make_signal_set(int signal_number);
void mask_signal(int how, int signal_number);
void fork_and_wait();
