// Ctrl-C reaches a threaded foreground process. In the background, a thread that reads the terminal
// stops the process with SIGTTIN, or gets EIO if it masks that.
#include "harness.h"

static int master, terminal, ready[2], sigint_code;

static void record_code(int sig, siginfo_t *info, void *context) {
    STORE(sigint_code, info->si_code);
}

static void read_masked(int i) {
    mask_signal(SIG_BLOCK, SIGTTIN);
    CHECK_ERRNO(read(terminal, &(char){0}, 1), EIO);
}

static void read_unmasked(int i) { read_byte(terminal); }

static void run_background_job(void) {
    CHECK(!setpgid(0, 0) && !prctl(PR_SET_PDEATHSIG, SIGKILL));
    run_in_thread(read_masked);
    run_in_thread(read_unmasked);
}

static void run_session_leader(void) {
    int status;
    CHECK(setsid() > 0 && (terminal = open(ptsname(master), O_RDWR)) >= 0);
    close(master); // so that the parent's exit hangs up this session
    pid_t job = start_child(run_background_job);
    CHECK_EQ(waitpid(job, &status, WUNTRACED), job);
    CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == SIGTTIN, "status %#x", status);
    CHECK(!kill(job, SIGKILL) && reap_child(job) == 128 + SIGKILL);

    set_siginfo_handler(SIGINT, record_code, SA_RESTART | SA_RESETHAND);
    start_idle_threads(MANY_THREADS);
    write_byte(ready[1], 'r');
    WAIT_UNTIL(LOAD(sigint_code) == SI_KERNEL);
    write_byte(ready[1], 'r');
    pause();
}

int main(void) {
    master = posix_openpt(O_RDWR | O_NOCTTY);
    if (master < 0 || unlockpt(master))
        SKIP("no ptys");
    CHECK_EQ(pipe(ready), 0);
    pid_t leader = start_child(run_session_leader);
    close(ready[1]);
    for (int press = 0; press < 2; press++) {
        read_byte(ready[0]);
        write_byte(master, '\003');
    }
    CHECK_EQ(reap_child(leader), 128 + SIGINT);
}
