// A program that registers its own robust lists, from before its first thread, has the kernel
// release a thread's lock in shared memory when the process is killed.
//
// prints: own locks need kernel thread ids
#include "harness.h"
#include <linux/futex.h>

static struct {
    struct robust_list entry;
    uint32_t word;
} *lock;

static void register_list(struct robust_list_head *head, struct robust_list *first) {
    *head = (struct robust_list_head){{first}, .futex_offset = sizeof lock->entry};
    CHECK_EQ(syscall(SYS_set_robust_list, head, sizeof *head), 0);
}

static void die_with_lock(int index) {
    static struct robust_list_head head;
    lock->entry.next = &head.list;
    register_list(&head, &lock->entry);
    STORE(lock->word, gettid());
    raise(SIGKILL);
}

static void run_owner(void) {
    static struct robust_list_head head;
    register_list(&head, &head.list);
    run_in_thread(die_with_lock);
}

int main(void) {
    lock = map_shared_memory(sizeof *lock);
    CHECK_EQ(reap_child(start_child(run_owner)), 128 + SIGKILL);
    CHECK_EQ(LOAD(lock->word), FUTEX_OWNER_DIED);
}
