/* sys_mapping.c: memory calls, which may affect a slab's stacks or map shared memory. */
#include "runtime/memory/shared_memory.h"
#include "runtime/memory/slab.h"
#include "runtime/memory/stack.h"
#include "runtime/memory/submission_queue.h"
#include "runtime/memory/syscalls.h"

#include <sys/mman.h>
#include <sys/shm.h>

/* Indexes in call->arg. */
enum mapping_argument : int {
    START = 0,
    SIZE = 1,
    PROTECTION = 2,
    ADVICE = 2,
    NEW_SIZE = 2,
    FLAGS = 3,
    NEW_START = 4,
    FD = 4,
    OFFSET = 5
};

struct memory_callbacks memory_callbacks;

static void note_change(uintptr_t start, size_t size) {
    slabs_note_change((struct range){start, start + size});
}

long mapping_create(struct call *call, call_handler *make_call) {
    if (call->arg[FLAGS] & MAP_FIXED)
        note_change(call->arg[START], call->arg[SIZE]);
    long address = make_call(call);
    /* Cached stacks hold address space that would natively be free. */
    if (unlikely(address == -ENOMEM) && stacks_release_free())
        address = make_call(call);
    if (!is_error(address))
        shared_memory_record(address, call->arg[SIZE], call->arg[FLAGS] & MAP_SHARED);
    return address;
}

long sys_mmap(struct call *call) {
    int protection = (int)call->arg[PROTECTION];
    bool is_stack = call->self->memory.creating_thread && !call->arg[START] &&
                    (int)call->arg[FLAGS] == (MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK) &&
                    (protection == PROT_NONE || protection == (PROT_READ | PROT_WRITE));
    uintptr_t stack = is_stack ? stack_allocate(call->arg[SIZE], protection != PROT_NONE) : 0;
    if (stack)
        return (long)stack;
    long address = mapping_create(call, call_kernel);
    if (call->arg[FLAGS] & MAP_SHARED && !is_error(address))
        submission_queue_note_mmap((int)call->arg[FD], call->arg[OFFSET],
                                   (struct range){address, address + call->arg[SIZE]});
    return address;
}

long sys_change_mapping(struct call *call) {
    note_change(call->arg[START], call->arg[SIZE]);
    return call_kernel(call);
}

long sys_mprotect(struct call *call) {
    if (call->self->memory.creating_thread && call->number == SYS_mprotect &&
        call->arg[PROTECTION] == (PROT_READ | PROT_WRITE) &&
        stack_make_accessible(call->arg[START], call->arg[SIZE]))
        return 0;
    return sys_change_mapping(call);
}

long sys_munmap(struct call *call) {
    return stack_free(call->arg[START], call->arg[SIZE], carrier_self()->sched.now)
               ? 0
               : sys_change_mapping(call);
}

long mapping_move(struct call *call, call_handler *make_call) {
    bool is_shared = is_shared_memory((void *)call->arg[START]);
    note_change(call->arg[START], call->arg[SIZE]);
    if (call->arg[FLAGS] & MREMAP_FIXED)
        note_change(call->arg[NEW_START], call->arg[NEW_SIZE]);
    long address = make_call(call);
    if (!is_error(address))
        shared_memory_record(address, call->arg[NEW_SIZE], is_shared);
    return address;
}

long sys_mremap(struct call *call) { return mapping_move(call, call_kernel); }

long sys_madvise(struct call *call) {
    struct thread *self = call->self;
    uintptr_t start = call->arg[START];
    size_t size = call->arg[SIZE];
    int advice = (int)call->arg[ADVICE];
    if (advice == MADV_DONTNEED && memory_callbacks.is_exiting(self) &&
        stack_defer_discard(self, start, size, carrier_self()->sched.now))
        return 0;
    if (advice == ADVICE_GUARD_INSTALL && self->memory.creating_thread &&
        stack_install_marker(start, size))
        return 0;
    return advice == MADV_DONTNEED || advice == MADV_FREE ? call_kernel(call)
                                                          : sys_change_mapping(call);
}

long sys_shmat(struct call *call) {
    struct shmid_ds segment = {};
    long address = call_kernel(call);
    if (is_error(address))
        return address;
    if (!kernel(shmctl, call->arg[0], IPC_STAT, &segment))
        shared_memory_record(address, segment.shm_segsz, true);
    else
        shared_memory_assume_all();
    return address;
}

/* The call would make every slab resident, and count it against RLIMIT_MEMLOCK. */
long sys_mlockall(struct call *call) {
    stacks_dissolve();
    long result = call_kernel(call);
    stacks_start();
    return result;
}

long sys_munlockall(struct call *call) {
    long result = call_kernel(call);
    stacks_start();
    return result;
}
