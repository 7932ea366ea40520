// Included before each of glibc's test sources: what its own build would have defined.
#include <elf.h>
#include <limits.h>

// The tests are an ordinary program here, and need no symbol of an older version.
#define IS_IN(module) 0
#define PTHREAD_IN_LIBC 1
#define TEST_COMPAT(library, introduced, obsoleted) 0
#define compat_symbol_reference(library, local, symbol, version)
#define attribute_hidden __attribute__((visibility("hidden")))
#define attribute_unused __attribute__((unused))

// Their own timeouts are there to catch hangs, and must allow for a busy machine.
#define TIMEOUTFACTOR 3

#define SIGCANCEL 32
#define SIGSETXID 33
#define TCB_ALIGNMENT 64
#define DEFAULT_STACK_PERMS (PF_R | PF_W)

#define atomic_load_relaxed(pointer) __atomic_load_n((pointer), __ATOMIC_RELAXED)
#define atomic_store_relaxed(pointer, value) __atomic_store_n((pointer), (value), __ATOMIC_RELAXED)

// libc exports the slow path of this.
void *__libc_allocate_once_slow(void **pointer, void *(*allocate)(void *),
                                void (*deallocate)(void *, void *), void *closure);
#define allocate_once(pointer, ...)               \
    (__atomic_load_n((pointer), __ATOMIC_ACQUIRE) \
         ?: __libc_allocate_once_slow((pointer), __VA_ARGS__))
