// Handlers and masks.
#pragma once
#include "check.h"
#include <pthread.h>
#include <signal.h>

static inline void set_signal_handler(int signal_number, void (*handler)(int), int flags) {
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_handler = handler;
    action.sa_flags = flags;
    CHECK_EQ(sigaction(signal_number, &action, NULL), 0);
}

static inline void set_siginfo_handler(int signal_number, void (*handler)(int, siginfo_t *, void *),
                                       int flags) {
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_sigaction = handler;
    action.sa_flags = flags | SA_SIGINFO;
    CHECK_EQ(sigaction(signal_number, &action, NULL), 0);
}

// A handler for signals that are sent only to interrupt a call.
static inline void handle_signal_noop(int signal_number) { (void)signal_number; }

static inline sigset_t make_signal_set(int signal_number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal_number);
    return set;
}

static inline void mask_signal(int how, int signal_number) {
    sigset_t set = make_signal_set(signal_number);
    CHECK_EQ(pthread_sigmask(how, &set, NULL), 0);
}

static inline int is_masked(int signal_number) {
    sigset_t set;
    CHECK_EQ(pthread_sigmask(SIG_BLOCK, NULL, &set), 0);
    return sigismember(&set, signal_number);
}

static inline int is_pending(int signal_number) {
    sigset_t set;
    CHECK_EQ(sigpending(&set), 0);
    return sigismember(&set, signal_number);
}
