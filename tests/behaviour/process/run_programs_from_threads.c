// system, popen, posix_spawn and fork + exec work from many threads at once, each getting its own
// child's result.
#include "harness.h"
#include <spawn.h>

static void run_program(int i) {
    char command[64], *argv[] = {"sh", "-c", command, NULL};
    pid_t pid;
    snprintf(command, sizeof command, "%sexit %d", i % 4 == 1 ? "echo out; " : "", i);
    sleep_ms(1);
    if (i % 4 == 0) {
        CHECK_EQ(system(command), W_EXITCODE(i, 0)); // NOLINT(bugprone-command-processor)
    } else if (i % 4 == 1) {
        char line[16];
        FILE *stream = popen(command, "re"); // NOLINT(bugprone-command-processor)
        CHECK(stream && fgets(line, sizeof line, stream) && !strcmp(line, "out\n"));
        CHECK_EQ(pclose(stream), W_EXITCODE(i, 0));
    } else if (i % 4 == 2) {
        CHECK_EQ(posix_spawn(&pid, "/bin/sh", NULL, NULL, argv, environ), 0);
        CHECK_EQ(reap_child(pid), i);
    } else {
        pid = fork_checked();
        if (!pid) {
            execv("/bin/sh", argv);
            _exit(127);
        }
        CHECK_EQ(reap_child(pid), i);
    }
}

int main(void) { join_threads(start_threads(40, run_program)); }
