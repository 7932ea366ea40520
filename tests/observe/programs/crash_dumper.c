// Starts a crash dumper as .NET does, and is also that dumper. It passes without vtshim too.
#include "scenario.h"

#include <sys/prctl.h>

constexpr int SLEEPER_COUNT = 20;

static pthread_barrier_t barrier;

static void *sleep_forever(void *unused) {
    pthread_setname_np(pthread_self(), "sleeper");
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

// The kernel refuses PR_SET_PTRACER if it lacks Yama, so the results are not checked.
static void *start_dumper(void *unused) {
    char id[16];
    int pipe_fds[2], status;
    pthread_setname_np(pthread_self(), "crasher");
    snprintf(id, sizeof id, "%d", gettid());
    CHECK(!pipe(pipe_fds));
    pid_t child = fork();
    if (!child) {
        CHECK(read(pipe_fds[0], &(char){}, 1) == 1);
        CHECK(
            !execl("/proc/self/exe", "dotnet/createdump", "dumper", "--crashthread", id, nullptr));
    }
    prctl(PR_SET_PTRACER, child);
    CHECK(write(pipe_fds[1], "", 1) == 1 && waitpid(child, &status, 0) == child && !status);
    return unused;
}

static void run_crash_handler(void) {
    pthread_barrier_init(&barrier, nullptr, SLEEPER_COUNT + 1);
    for (int i = 0; i < SLEEPER_COUNT; i++)
        start_thread(sleep_forever, nullptr);
    pthread_barrier_wait(&barrier);
    run_thread(start_dumper);
}

static void name_other_ptracers(void) {
    run_thread(do_nothing);
    prctl(PR_SET_PTRACER, getppid());
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    prctl(PR_SET_PTRACER, 0L);
}

static char **arguments;

// Prints the name of the thread that --crashthread names, and counts the sleepers' kernel threads.
static void run_dumper(void) {
    char parent[16];
    snprintf(parent, sizeof parent, "%d", getppid());
    CHECK(!execlp("sh", "sh", "-c",
                  "cd /proc/$0/task && cat $1/comm && cat */comm 2>/dev/null | grep -cx sleeper",
                  parent, arguments[3], nullptr));
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {{"crash-handler", run_crash_handler},
                                                {"other-ptracers", name_other_ptracers},
                                                {"dumper", run_dumper},
                                                {}};
    arguments = argv;
    return run_scenario(scenarios, argv[argc > 0]);
}
