/* sys_select.c: select and pselect6. */
#include "runtime/io/internal_fd.h"
#include "runtime/io/multiplex.h"
#include "runtime/io/syscalls.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/time.h>

static uint32_t get_selected_events(const struct saved_sets *saved, int fd) {
    static const uint32_t events[SELECT_SETS] = {POLLIN, POLLOUT, POLLPRI};
    uint32_t requested = 0;
    for (int set = 0; set < SELECT_SETS; set++)
        requested |=
            saved->words[set * saved->word_count + fd / 64] >> fd % 64 & 1 ? events[set] : 0;
    return requested;
}

/* select ignores a number past the table's end, and refuses a closed one within it. */
COLD static bool table_includes_fd(const struct call *call, int fd) {
    size_t size = (fd / 64 + 1) * sizeof(uint64_t);
    uint64_t *set = thread_get_scratch(call->self, size);
    if (!set || kernel(fcntl, fd, F_GETFD) >= 0)
        return true;
    __builtin_memset(set, 0, size);
    set[fd / 64] = 1UL << fd % 64;
    long zero_timeout[2] = {0, 0};
    return kernel_call_words(
               (long[7]){call->number, fd + 1, (long)set, 0, 0, (long)zero_timeout}) == -EBADF;
}

/* Programs pass their limit with sets of the usual size, so we read no more than the kernel. */
static int get_selected_end(const struct call *call) {
    int table = FD_SETSIZE;
    while (table < (int)call->arg[0] && table < INT_MAX / 2 && table_includes_fd(call, table))
        table *= 2;
    return MIN((int)call->arg[0], table);
}

static bool prepare_select(struct multiplex *plan) {
    int end = get_selected_end(plan->call);
    size_t words = (end + 63U) / 64;
    size_t sets_size = SELECT_SETS * words * sizeof(uint64_t);
    if (end <= 0)
        return !end;
    /* Only the part of the waiters that is used costs memory. */
    struct thread *self = plan->call->self;
    struct saved_sets *saved =
        thread_get_scratch(self, sizeof *saved + sets_size + end * sizeof *self->io.waiters);
    if (!saved)
        return false;
    uint64_t *sets = saved->words;
    __builtin_memset(sets, 0, sets_size);
    for (int set = 0; set < SELECT_SETS; set++)
        if (plan->call->arg[1 + set] &&
            !machine_copy(sets + set * words, (void *)plan->call->arg[1 + set],
                          words * sizeof *sets))
            return false;
    saved->word_count = words;
    self->io.waiters = (struct file_ref *)(sets + SELECT_SETS * words);
    for (size_t word = 0; word < words; word++)
        for (uint64_t any = sets[word] | sets[words + word] | sets[2 * words + word]; any;
             any &= any - 1) {
            int fd = (int)word * 64 + __builtin_ctzl(any);
            if (fd < end && !multiplex_add_waiter(plan, fd, get_selected_events(saved, fd)))
                return false;
        }
    return true;
}

static bool selects_internal_fd(const struct call *call) {
    unsigned end = MAX((int)call->arg[0], 0);
    for (unsigned fd = 0; (fd = internal_fd_find(fd, end)) < end; fd++)
        for (int set = 0; set < SELECT_SETS; set++) {
            uint8_t bits;
            long address = call->arg[1 + set];
            if (address && copy_in(&bits, address + fd / 8) && bits >> fd % 8 & 1)
                return true;
        }
    return false;
}

long sys_select(struct call *call) {
    if (unlikely(selects_internal_fd(call)) && !multiplex_is_resumed(call))
        return -EBADF;
    return multiplex(&(struct multiplex){.call = call, .prepare = prepare_select});
}
