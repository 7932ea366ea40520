/*
 * rseq.h: restartable sequences belong to a kernel thread, so a virtual one must not look
 * registered. glibc registers a new thread only if its creator is.
 */
#pragma once

/* For main, just after activation. If it has a registration of its own, it is bound instead. */
void rseq_unregister_main(void);
