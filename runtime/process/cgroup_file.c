#include "runtime/process/cgroup_file.h"

#include "runtime/base/platform.h"
#include "runtime/base/text.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/registry.h"

#include <linux/magic.h>
#include <sys/vfs.h>

COLD static bool is_on_cgroup_file_system(int fd) {
    struct statfs system = {};
    kernel(fstatfs, fd, &system);
    return system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC ||
           system.f_type == RDTGROUP_SUPER_MAGIC;
}

enum descriptor_kind cgroup_file_classify(int fd, const char *name) {
    bool moves_thread = string_equals(name, "tasks") || string_equals(name, "cgroup.threads");
    if (likely(!moves_thread && !string_equals(name, "cgroup.procs")) ||
        !is_on_cgroup_file_system(fd))
        return KIND_UNKNOWN;
    return moves_thread ? KIND_CGROUP_THREADS : KIND_CGROUP_PROCESSES;
}

static const char *skip_spaces(const char *text) {
    while (*text == ' ' || (*text >= '\t' && *text <= '\r'))
        text++;
    return text;
}

/* The live thread that a write names in decimal, or 0. Sets *length to that of the write. */
static int read_thread_id(const struct transfer *transfer, size_t *length) {
    char text[32] = "";
    *length = 0;
    for (size_t i = 0; i < transfer->vector_length; i++) {
        struct iovec segment;
        if (!copy_in(&segment, &transfer->vector[i]) || segment.iov_len >= sizeof text - *length ||
            !machine_copy(text + *length, segment.iov_base, segment.iov_len))
            return 0;
        *length += segment.iov_len;
    }
    uint64_t id;
    const char *digits = skip_spaces(text);
    const char *rest = string_parse_number(digits, &id);
    if (!rest || *skip_spaces(rest) || id > INT32_MAX || (id && *digits == '0'))
        return 0;
    return !id ? thread_self()->id : thread_find_by_id((int)id) ? (int)id : 0;
}

static long transfer_in_place(const struct transfer *transfer, const struct iovec *vector,
                              size_t vector_length, long offset) {
    int fd = file_ref_begin_attempt(transfer->file);
    long result = transfer->direction == WRITING ? kernel(writev, fd, vector, vector_length)
                  : offset < 0 ? kernel(readv, fd, vector, vector_length)
                               : kernel(preadv, fd, vector, vector_length, offset);
    file_ref_end_attempt(transfer->file);
    return result;
}

COLD long cgroup_file_transfer(const struct transfer *transfer, long offset) {
    size_t length;
    int id = transfer->direction == WRITING ? read_thread_id(transfer, &length) : 0;
    if (!id)
        return transfer_in_place(transfer, transfer->vector, transfer->vector_length, offset);
    bool moves_thread = transfer->kind == KIND_CGROUP_THREADS;
    long tid = moves_thread ? binding_assign_carrier(id) : process_id;
    if (tid < 0)
        return tid == -EAGAIN ? -ENOMEM : tid;
    char bytes[12];
    struct text real_id = TEXT_IN(bytes);
    text_add_number(&real_id, tid);
    long result = transfer_in_place(transfer, &(struct iovec){bytes, real_id.length}, 1, offset);
    if (result < 0)
        return result;
    if (moves_thread)
        bind_thread(id, BOUND_HERITABLE, "cgroup");
    return (long)length;
}
