// A burst of datagrams, one of them empty, is read one per call: a short read does not mean the
// queue is empty.
#include "harness.h"

enum { BURST_SIZE = 8 };
static struct sockaddr_in addresses[MANY_THREADS], sender_address;
static int fds[MANY_THREADS];

static int get_datagram_size(int k) { return (k + 5) % BURST_SIZE; }

static void receive_burst(int i) {
    announce_blocking();
    for (int k = 0; k < BURST_SIZE; k++) {
        char buffer[512];
        struct sockaddr_in from = {0};
        socklen_t address_size = sizeof from;
        CHECK_EQ(
            recvfrom(fds[i], buffer, sizeof buffer, 0, (struct sockaddr *)&from, &address_size),
            get_datagram_size(k));
        CHECK_EQ(from.sin_port, sender_address.sin_port);
        if (k == 0)
            sleep_ms(20);
    }
}

int main(void) {
    int sender = open_bound_socket(SOCK_DGRAM, &sender_address);
    cpu_set_t one_cpu;
    for (int i = 0; i < MANY_THREADS; i++)
        fds[i] = open_bound_socket(SOCK_DGRAM, &addresses[i]);
    thread_group group = start_threads(MANY_THREADS, receive_burst);
    wait_until_parked(MANY_THREADS);
    CPU_ZERO(&one_cpu); // loopback keeps datagrams in order only if they are sent from one CPU
    CPU_SET(sched_getcpu(), &one_cpu);
    sched_setaffinity(0, sizeof one_cpu, &one_cpu);
    for (int i = 0; i < MANY_THREADS; i++)
        for (int k = 0; k < BURST_SIZE; k++)
            CHECK_EQ(sendto(sender, "12345678", get_datagram_size(k), 0,
                            (struct sockaddr *)&addresses[i], sizeof addresses[i]),
                     get_datagram_size(k));
    join_threads(group);
}
