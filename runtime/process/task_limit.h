/*
 * task_limit.h: RLIMIT_NPROC leaves existing threads alone, but each of ours may yet need a
 * carrier. So the runtime falls back before the program puts itself under a limit that could refuse
 * one.
 */
#pragma once

/* Before a change of user, which ends root's exemption. The caller joins after its call. */
void task_limit_prepare_for_new_user(void);
