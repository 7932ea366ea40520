/* processes.c: signals, the dynamic loader, and the life cycle of processes and threads. */
#include "idiom.h"

#include <dlfcn.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile char *guarded_page;
static pthread_key_t key;

static void ignore_signal(int) {}
static void unprotect_page(int) { mprotect((void *)guarded_page, PAGE_BYTES, PROT_WRITE); }

/* Workers inherit the mask, and unblock SIGUSR1 if they want the process's signal. */
static void install_handlers() {
    guarded_page = map_memory(PAGE_BYTES, MAP_PRIVATE, -1);
    CHECK(!sigaction(SIGSEGV, &(struct sigaction){.sa_handler = unprotect_page}, nullptr));
    CHECK(signal(SIGUSR1, ignore_signal) != SIG_ERR && signal(SIGUSR2, ignore_signal) != SIG_ERR);
    mask_signal(SIG_BLOCK, SIGUSR1);
}

static void signal_process(int) {
    static thread_local bool is_unblocked;
    if (!is_unblocked)
        mask_signal(SIG_UNBLOCK, SIGUSR1);
    is_unblocked = true;
    CHECK(!kill(getpid(), SIGUSR1));
}

static void signal_thread(int) { CHECK(!raise(SIGUSR2)); }
static void probe_process(int) { CHECK(!kill(getpid(), 0)); }
static void set_handler(int) { CHECK(signal(SIGUSR2, ignore_signal) != SIG_ERR); }
static void set_alarm(int) { alarm(1000); }

static void block_and_unblock(int) {
    mask_signal(SIG_BLOCK, SIGUSR2);
    mask_signal(SIG_UNBLOCK, SIGUSR2);
}

static void signal_and_wait(int) {
    sigset_t signals = make_signal_set(SIGUSR1);
    CHECK(!kill(getpid(), SIGUSR1) && sigwaitinfo(&signals, nullptr) == SIGUSR1);
}

static void handle_fault(int) {
    CHECK(!mprotect((void *)guarded_page, PAGE_BYTES, PROT_NONE));
    *guarded_page = 1;
}

static void load_library(int) {
    void *library = dlopen("libresolv.so.2", RTLD_NOW);
    CHECK(library && !dlclose(library));
}

static void fork_child(int) { fork_and_wait(); }

static void spawn_child(int) {
    pid_t child;
    CHECK(
        !posix_spawn(&child, "/bin/true", nullptr, nullptr, (char *[]){"true", nullptr}, environ));
    CHECK(waitpid(child, nullptr, 0) == child);
}

static void read_command_output(int) {
    /* NOLINTNEXTLINE(bugprone-command-processor): popen is the operation to measure */
    FILE *stream = popen("echo", "r");
    CHECK(stream && fgetc(stream) == '\n' && !pclose(stream));
}

static void destroy_value(void *) {}
static void create_key() { CHECK(!pthread_key_create(&key, destroy_value)); }

static void *set_key_value(void *) {
    CHECK(!pthread_setspecific(key, &key));
    return nullptr;
}

static void run_destructor(int) { join_thread(start_thread(set_key_value, nullptr)); }

static void *wait_forever(void *) {
    for (;;)
        pause();
}

static void cancel_thread(int) {
    pthread_t thread = start_thread(wait_forever, nullptr);
    CHECK(!pthread_cancel(thread));
    join_thread(thread);
}

const struct idiom process_idioms[] = {
    {"kill", "signal the process, and handle it", signal_process, 1, install_handlers},
    {"kill-0", "kill with signal 0", probe_process, 1},
    {"raise", "signal the thread, and handle it", signal_thread, 1, install_handlers},
    {"sigwait", "signal the process, and sigwaitinfo", signal_and_wait, 1, install_handlers},
    {"sigaction", "set a signal handler", set_handler, 1},
    {"sigprocmask", "block and unblock a signal", block_and_unblock, 1},
    {"alarm", "move the alarm", set_alarm, 1},
    {"segv", "handle a protection fault", handle_fault, 1, install_handlers},
    {"dlopen", "load and unload a library", load_library, 1},
    {"fork", "fork and wait", fork_child, 1},
    {"spawn", "posix_spawn and wait", spawn_child, 1},
    {"popen", "read a shell command's output", read_command_output, 1},
    {"key-destructor", "a thread with a thread-local destructor", run_destructor, 1, create_key},
    {"cancel", "create, cancel and join a thread", cancel_thread, 1},
    {},
};
