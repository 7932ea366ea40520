// Every cancellation point acts on a cancellation, whether it came before the call or during it.
#include "support/blocking_calls.h"

enum { CALL_COUNT = ARRAY_SIZE(blocking_calls) };
static int cancel_first, cleaned[CALL_COUNT];

static void mark_cleaned(void *flag) { *(int *)flag = 1; }

static void make_blocking_call(int i) {
    announce_blocking();
    if (!(blocking_calls[i].traits & CANCELLABLE))
        return;
    pthread_cleanup_push(mark_cleaned, &cleaned[i]);
    if (cancel_first)
        pthread_cancel(pthread_self());
    blocking_calls[i].block();
    CHECK(0, "%s returned", blocking_calls[i].name);
    pthread_cleanup_pop(0);
}

int main(void) {
    prepare_blocking_calls();
    for (cancel_first = 0; cancel_first < 2; cancel_first++) {
        memset(cleaned, 0, sizeof cleaned);
        thread_group group = start_threads(CALL_COUNT, make_blocking_call);
        wait_until_blocked(CALL_COUNT);
        for (int i = 0; i < CALL_COUNT; i++) {
            if (!(blocking_calls[i].traits & CANCELLABLE))
                continue;
            if (!cancel_first)
                CHECK_EQ(pthread_cancel(group.threads[i].id), 0);
            join_cancelled_thread(group.threads[i].id);
            CHECK(cleaned[i], "in %s", blocking_calls[i].name);
        }
    }
}
