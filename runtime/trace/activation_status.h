/* activation_status.h: the state that the inspector shares with a process that has no monitor. */
#pragma once

/* Stores why the runtime is inactive. Makes no system call, so it is safe under any filter. */
void activation_status_set(const char *reason);

/* These enclose an activation. The first returns nullptr, or why it must be skipped. */
[[nodiscard]] const char *activation_status_begin_attempt(void);
void activation_status_end_attempt(void);
