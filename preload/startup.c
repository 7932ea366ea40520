#include "preload/startup.h"

#include "preload/compatibility.h"
#include "preload/host.h"
#include "preload/inspector_launch.h"
#include "preload/patch/decoder.h"
#include "preload/patch/libc.h"
#include "preload/rseq.h"
#include "preload/seccomp_filter.h"
#include "runtime/activation.h"
#include "runtime/base/kernel.h"
#include "runtime/base/log.h"
#include "runtime/base/platform.h"
#include "runtime/base/settings.h"
#include "runtime/fallback/transition.h"
#include "runtime/io/internal_fd.h"
#include "runtime/trace/activation_status.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

static bool loaded, enabled, activating;
static bool tried_patching; /* a forked child must not use the loader, which may be locked */
static bool may_log = true;
static int declined_in; /* a pid: what stopped this process need not stop its children */

void shim_load(void) {
    /* The kernel left argc, argv and the environment here. libc may not have set `environ` yet. */
    extern void *__libc_stack_end;
    if (loaded)
        return;
    loaded = true;
    char **arguments = (char **)__libc_stack_end + 1;
    char **environment = arguments + *(long *)__libc_stack_end + 1;
    settings_read(getauxval(AT_SECURE) ? (char *[]){nullptr} : environment);
    if (settings.help)
        settings_print_help();
    enabled =
        !settings.disable && (settings_select_program(arguments[0] ?: "") ||
                              settings_select_program((const char *)getauxval(AT_EXECFN) ?: ""));
    if (enabled)
        inspector_save_environment();
    else
        activation_status_set(settings.disable ? "VTSHIM_DISABLE is set"
                                               : "VTSHIM_ONLY leaves it out");
}

void shim_forbid_activation(const char *reason) {
    fallback_reason = fallback_reason ?: reason;
    activation_status_set(fallback_reason);
}

void shim_note_filter(const struct sock_fprog *filter) {
    shim_forbid_activation("the program installs a seccomp filter");
    if (!filter || !filter_allows_calls(filter, log_get_calls()))
        log_set_destination("stderr", 0);
    may_log = may_log && filter && filter_allows_message(filter);
}

void shim_expect_chroot(void) {
    shim_load();
    if (enabled && settings.patch && !tried_patching && !fallback_reason && environ)
        decoder_open();
}

static bool patch_host_libc(void) { return patch_libc(host_find_libc()); }

/* Returns nullptr, or why not. Every signal is blocked. */
static const char *activate_runtime(signal_set blocked) {
    const char *unsupported_condition = find_unsupported_condition();
    if (unsupported_condition)
        return unsupported_condition;
    runtime_reset();
    host_describe();
    if (settings.patch && !tried_patching) /* loading Zydis takes a descriptor */
        platform.libc_patched = internal_fds_open(patch_host_libc);
    tried_patching = true;
    if (settings.patch && !platform.libc_patched) /* a fallback could not be exact */
        return "libc cannot be patched (is Zydis missing, or changing code forbidden?)";
    unsupported_condition = runtime_activate(blocked, inspector_launch_watcher);
    if (unsupported_condition)
        return unsupported_condition;

    rseq_unregister_main();
    return nullptr;
}

static void try_activation(void) {
    signal_set all = ~0UL;
    signal_set blocked = 0;
    int cancellation;
    int error = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    kernel(rt_sigprocmask, SIG_SETMASK, &all, &blocked, sizeof all);
    activating = true;
    const char *unsupported_condition =
        activation_status_begin_attempt() ?: activate_runtime(blocked);
    activation_status_end_attempt();
    activating = false;
    if (unsupported_condition) {
        declined_in = (int)kernel(getpid);
        log_using_kernel_threads(unsupported_condition);
        inspector_report_skipped_activation(unsupported_condition);
        kernel(rt_sigprocmask, SIG_SETMASK, &blocked, nullptr, sizeof all);
    }
    pthread_setcancelstate(cancellation, nullptr);
    errno = error;
}

bool shim_may_activate(void) {
    shim_load();
    if (runtime_mode != MODE_INACTIVE || !enabled || activating)
        return false;
    if (fallback_reason && may_log)
        log_using_kernel_threads(fallback_reason);
    return !fallback_reason && (!declined_in || declined_in != kernel(getpid));
}

void shim_expect_thread(void) {
    /* Activation allocates, and an allocator may start threads of its own. Let it do so first. */
    void *volatile block = malloc(1);
    free(block);
    if (shim_may_activate())
        try_activation();
}
