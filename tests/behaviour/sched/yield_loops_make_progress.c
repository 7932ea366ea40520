// Threads that wait by calling sched_yield are all scheduled, and let sleepers and readers run.
#include "harness.h"
#include "support/message_exchange.h"

enum { THREAD_COUNT = 16, ROUND_COUNT = 5 };
static int current_ticket, stop;

static void yield_until_ticket(int i) {
    for (int ticket = i; ticket < ROUND_COUNT * THREAD_COUNT; ticket += THREAD_COUNT) {
        while (LOAD(current_ticket) != ticket)
            CHECK_EQ(sched_yield(), 0);
        ADD(current_ticket, 1);
    }
    while (!LOAD(stop))
        sched_yield();
}

int main(void) {
    thread_group group = start_threads(THREAD_COUNT, yield_until_ticket);
    exchange_messages();
    STORE(stop, 1);
    join_threads(group);
    CHECK_EQ(current_ticket, ROUND_COUNT * THREAD_COUNT);
}
