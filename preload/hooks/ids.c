/*
 * ids.c: functions that give or take a thread id. They matter only after a fallback with libc
 * unpatched, when these hooks are the only interception path, and threads must keep the ids that
 * they had.
 */
#include "preload/hooks/next.h"
#include "runtime/base/kernel.h"
#include "runtime/fallback/thread_ids.h"
#include "runtime/fallback/translation.h"

HOOK pid_t gettid(void) {
    bool uses_runtime = unlikely(!platform.libc_patched) && runtime_mode != MODE_INACTIVE;
    return uses_runtime ? (pid_t)trampoline_syscall((long[7]){SYS_gettid}) : NEXT(gettid)();
}

static pid_t translate_id(pid_t id) {
    if (libc_holds_real_ids())
        fallback_translate_owner((uint32_t *)&id);
    return id;
}

HOOK int tgkill(pid_t process, pid_t id, int signal) {
    return NEXT(tgkill)(process, translate_id(id), signal);
}

HOOK int kill(pid_t id, int signal) { return NEXT(kill)(translate_id(id), signal); }

HOOK int getpriority(__priority_which_t which, id_t id) {
    return NEXT(getpriority)(which, which == PRIO_PROCESS ? (id_t)translate_id((pid_t)id) : id);
}

HOOK int setpriority(__priority_which_t which, id_t id, int value) {
    return NEXT(setpriority)(which, which == PRIO_PROCESS ? (id_t)translate_id((pid_t)id) : id,
                             value);
}

HOOK int sched_getaffinity(pid_t id, size_t size, cpu_set_t *cpus) {
    return NEXT(sched_getaffinity)(translate_id(id), size, cpus);
}

HOOK int sched_setaffinity(pid_t id, size_t size, const cpu_set_t *cpus) {
    return NEXT(sched_setaffinity)(translate_id(id), size, cpus);
}

HOOK int sched_getscheduler(pid_t id) { return NEXT(sched_getscheduler)(translate_id(id)); }

HOOK int sched_setscheduler(pid_t id, int policy, const struct sched_param *priority) {
    return NEXT(sched_setscheduler)(translate_id(id), policy, priority);
}

HOOK int sched_getparam(pid_t id, struct sched_param *priority) {
    return NEXT(sched_getparam)(translate_id(id), priority);
}

HOOK int sched_setparam(pid_t id, const struct sched_param *priority) {
    return NEXT(sched_setparam)(translate_id(id), priority);
}
