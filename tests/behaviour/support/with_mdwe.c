// with_mdwe COMMAND...: runs COMMAND in a process where no memory can become executable, as systemd
// does for MemoryDenyWriteExecute=yes.
#include "harness.h"

enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 }; // older headers lack them

int main(int argc, char **argv) {
    CHECK(argc > 1);
    if (prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0))
        SKIP("PR_SET_MDWE needs Linux 6.3");
    CHECK_EQ(execvp(argv[1], argv + 1), 0);
}
