// Preloaded after vtshim, it replaces one hooked function. The replacement is an indirect function,
// and rules.mk links it with each style of hash table.
#include <signal.h>
#include <stdio.h>

static int print_pid(pid_t pid, int signal) { return printf("interposed for pid %d\n", pid) < 0; }

[[gnu::used]] static typeof(print_pid) *select_implementation() { return print_pid; }

[[gnu::ifunc("select_implementation")]] int kill(pid_t pid, int signal);
