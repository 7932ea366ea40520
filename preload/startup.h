/*
 * startup.h: decides when the runtime starts. A process is left untouched until its first thread.
 */
#pragma once

/* Reads the settings, if that has not been done. It may come before any constructor. */
void shim_load(void);

/* False if the runtime is active, or has a reason to stay inactive. */
bool shim_may_activate(void);
/* Call before anything that may start a thread. Activates the runtime, or logs why not. */
void shim_expect_thread(void);

/* Loads what activation needs, while its path is still there. */
void shim_expect_chroot(void);

/* The program does something that virtual threads could not keep exact. */
void shim_forbid_activation(const char *reason);

/* The program is installing a seccomp filter of its own, which a call of ours might break. */
struct sock_fprog;
void shim_note_filter(const struct sock_fprog *filter);
