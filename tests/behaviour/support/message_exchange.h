// A workload that needs timers, I/O and thread creation: two new threads sleep and exchange bytes.
#pragma once
#include "clock.h"
#include "descriptors.h"
#include "thread_group.h"

static int exchange_sockets[2];

static inline void exchange_bytes(int index) {
    for (char round = 0; round < 10; round++) {
        sleep_ms(1);
        write_byte(exchange_sockets[index], round);
        CHECK_EQ(read_byte(exchange_sockets[index]), round);
    }
}

static inline void exchange_messages(void) {
    open_unix_pair(exchange_sockets);
    join_threads(start_threads(2, exchange_bytes));
}
