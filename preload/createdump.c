/*
 * createdump.c: a workaround for .NET's crash dumper, which inherits this library.
 *
 * The crashing thread forks it, and passes its own id after --crashthread. If that id is not in
 * /proc/PID/task, createdump omits a note that it has counted, and debuggers reject the file. So a
 * virtual id is replaced by that of the kernel thread which forked this process.
 */
#include "preload/text_file.h"
#include "runtime/sched/registry.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void find_own_pid(char *line, void *is_found) {
    for (long pid; (pid = parse_long(line, &line, 10));)
        *(bool *)is_found |= pid == getpid();
}

/* Returns zero if /proc does not list children. */
static long find_parent_tid(void) {
    char pattern[64];
    glob_t files;
    long tid = 0;
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/children", getppid());
    if (glob(pattern, GLOB_NOSORT, nullptr, &files))
        return 0;
    for (size_t i = 0; i < files.gl_pathc && !tid; i++) {
        bool is_found = false;
        file_for_each_line(files.gl_pathv[i], find_own_pid, &is_found);
        if (is_found)
            tid = parse_long(files.gl_pathv[i] + strcspn(pattern, "*"), nullptr, 10);
    }
    globfree(&files);
    return tid;
}

static void translate_crash_thread_id(int argc, char **argv) {
    if (!argc || strcmp(basename(argv[0]), "createdump") != 0)
        return;
    for (int i = 2; i < argc; i++) {
        bool is_virtual = !strcmp(argv[i - 1], "--crashthread") &&
                          is_virtual_id(parse_long(argv[i], nullptr, 10));
        long tid = is_virtual ? find_parent_tid() : 0;
        if (tid) /* it fits, since every virtual id is greater */
            snprintf(argv[i], strlen(argv[i]) + 1, "%ld", tid);
    }
}

/* Not the constructor attribute: link-time optimization would drop the arguments. */
[[gnu::used, gnu::section(".init_array")]] static typeof(translate_crash_thread_id) *initializer =
    translate_crash_thread_id;
