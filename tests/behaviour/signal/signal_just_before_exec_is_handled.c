// A signal that arrives at the last instruction before execve runs its handler. A tracer stops
// the thread as it enters the kernel, and moves it back to that instruction.
#include "harness.h"
#include <sys/ptrace.h>
#include <sys/user.h>

constexpr int HANDLED_STATUS = 42;
constexpr int SYSCALL_LENGTH = 2;

static void exit_as_handled(int number) { _exit(HANDLED_STATUS); }

static void exec_under_tracer(void) {
    set_signal_handler(SIGUSR1, exit_as_handled, 0);
    stop_idle_threads(start_idle_threads(1));
    if (ptrace(PTRACE_TRACEME, 0, 0, 0))
        _exit(77);
    __asm__ volatile("int3");
    execl("/bin/true", "true", nullptr);
    _exit(1);
}

int main(void) {
    struct user_regs_struct registers;
    pid_t pid = start_child(exec_under_tracer);
    for (int status;;) {
        CHECK_EQ(waitpid(pid, &status, 0), pid);
        if (WIFEXITED(status) && WEXITSTATUS(status) == 77)
            SKIP("ptrace is not permitted");
        CHECK(WIFSTOPPED(status), "status %#x", status);
        long number = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
        CHECK_EQ(ptrace(PTRACE_GETREGS, pid, 0, &registers), 0);
        if (!number && registers.orig_rax == SYS_execve)
            break;
        CHECK_EQ(ptrace(PTRACE_SYSCALL, pid, 0, number), 0);
    }
    registers.rip -= SYSCALL_LENGTH;
    registers.rax = SYS_execve;
    registers.orig_rax = -1; // skips the call
    CHECK_EQ(ptrace(PTRACE_SETREGS, pid, 0, &registers), 0);
    CHECK(!tgkill(pid, pid, SIGUSR1) && !ptrace(PTRACE_DETACH, pid, 0, 0));
    CHECK_EQ(reap_child(pid), HANDLED_STATUS);
}
