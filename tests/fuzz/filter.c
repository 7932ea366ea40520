/* No filter leads the interpreter astray, and none allows without an instruction that does. */
#include "preload/seccomp_filter.h"
#include "tests/fuzz/target.h"

#include <linux/seccomp.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct sock_fprog filter = {size / sizeof(struct sock_filter), (struct sock_filter *)data};
    bool may_allow = false;
    for (const struct sock_filter *step = filter.filter; step < filter.filter + filter.len; step++)
        may_allow |= step->code == (BPF_RET | BPF_K) && step->k >= SECCOMP_RET_LOG;
    assert(!filter_allows_message(&filter) || may_allow);
    return 0;
}
