#include "preload/inspector/commands/runner.h"

#include "preload/inspector/output/document.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr size_t MAX_RUNNING_JOBS = 256;
constexpr int EXIT_TIMEOUT_MS = 3000; /* a request fails as soon as a process begins to exit */

struct job {
    int pid, output_fd;
};

static void add_process_tree(struct target_list *list, int pid) {
    size_t previous_count = list->count;
    char *error = target_check_process(pid);
    if (error)
        exit_with_error("%s", error);
    target_list_add_tree(list, pid);
    if (!previous_count && !list->count)
        exit_with_error("neither process %d nor a descendant runs with vtshim", pid);
}

struct target_list select_targets(const struct options *options) {
    struct target_list list = {};
    if (!options->pid_count)
        target_list_add_tree(&list, 0);
    for (int i = 0; i < options->pid_count; i++) {
        if (options->with_children)
            add_process_tree(&list, options->pids[i]);
        else
            target_list_add(&list, target_find(options->pids[i]));
    }
    return list;
}

static struct job start_job(const struct target *target, const struct options *options,
                            target_printer *print) {
    int output_fd = memfd_create("output", 0);
    int pid = output_fd < 0 ? -1 : fork();
    if (pid < 0)
        exit_with_error("cannot start a process to inspect process %d: %m", target->pid);
    if (pid)
        return (struct job){pid, output_fd};
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output_fd, STDOUT_FILENO);
    print(target, options);
    flush_stdout();
    exit(EXIT_SUCCESS);
}

static char *finish_job(struct job job) {
    int status = -1;
    waitpid(job.pid, &status, 0);
    off_t size = lseek(job.output_fd, 0, SEEK_END);
    char *output = status || size < 0 ? nullptr : xcalloc(size + 1, 1);
    if (output && pread(job.output_fd, output, size, 0) != size)
        exit_with_error("cannot read the output of inspector %d: %m", job.pid);
    if (WIFSIGNALED(status))
        log_error("inspector %d was killed by signal %d", job.pid, WTERMSIG(status));
    close(job.output_fd);
    return output;
}

char **capture_outputs(struct target_list list, const struct options *options,
                       target_printer *print) {
    struct job jobs[MAX_RUNNING_JOBS];
    char **outputs = XNEWVEC(char *, list.count);
    signal(SIGCHLD, SIG_DFL); /* an inherited SIG_IGN would discard the exit statuses */
    flush_stdout();
    for (size_t started = 0, finished = 0; finished < list.count; finished++) {
        for (; started < list.count && started < finished + MAX_RUNNING_JOBS; started++)
            jobs[started % MAX_RUNNING_JOBS] = start_job(&list.targets[started], options, print);
        outputs[finished] = finish_job(jobs[finished % MAX_RUNNING_JOBS]);
    }
    return outputs;
}

int print_outputs(char **outputs, size_t count, const char *separator) {
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < count; i++) {
        if (outputs[i])
            printf("%s%s", i ? separator : "", outputs[i]);
        else
            status = EXIT_FAILURE;
        free(outputs[i]);
    }
    free((void *)outputs);
    return status;
}

static bool wait_for_exit(int pid, int timeout_ms) {
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd < 0)
        return errno == ESRCH;
    bool has_exited = poll(&(struct pollfd){pidfd, POLLIN, 0}, 1, timeout_ms) > 0;
    close(pidfd);
    return has_exited;
}

/* Replaces the missing output of each descendant of `root_pid` that has exited by an empty one. */
static void ignore_exited_descendants(struct target_list list, int root_pid, char **outputs) {
    int timeout_ms = EXIT_TIMEOUT_MS;
    for (size_t i = 0; i < list.count; i++) {
        if (outputs[i] || list.targets[i].pid == root_pid)
            continue;
        if (wait_for_exit(list.targets[i].pid, timeout_ms))
            outputs[i] = xstrdup("");
        else
            timeout_ms = 0; /* the others have had that time too */
    }
}

int print_for_targets(struct target_list list, const struct options *options, target_printer *print,
                      const char *separator) {
    if (!options->with_children) {
        print(list.targets, options);
        return EXIT_SUCCESS;
    }
    char **outputs = capture_outputs(list, options, print);
    ignore_exited_descendants(list, *options->pids, outputs);
    return print_outputs(outputs, list.count, options->as_json ? "" : separator);
}

int print_for_selection(const struct options *options, target_printer *print,
                        const char *separator) {
    struct target_list list = select_targets(options);
    int status = print_for_targets(list, options, print, separator);
    target_list_free(&list);
    return status;
}

void print_inactive_target(const struct target *target, const struct options *options) {
    json_auto_t *document = document_create(options->command, target->pid, target->inactive_reason);
    if (options->as_json)
        document_print_json(stdout, document);
    else
        printf("Process %d runs on kernel threads: %s\n", target->pid, target->inactive_reason);
}

bool skip_inactive_target(const struct target *target, const struct options *options) {
    if (target->monitor_tid)
        return false;
    if (!options->with_children)
        exit_with_error("process %d has no virtual threads: %s", target->pid,
                        target->inactive_reason);
    print_inactive_target(target, options);
    return true;
}
