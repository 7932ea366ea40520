#include "runtime/signal/arrival.h"

static PER_ACTIVATION struct {
    signal_set claimed, published;
    struct {
        siginfo_t info;
        int preferred_id;
    } slots[LAST_SIGNAL + 1];
} arrivals;

bool signal_store_arrival(const siginfo_t *info, int preferred_id) {
    int number = info->si_signo;
    if (!(fetch_or(&arrivals.claimed, SIGNAL_BIT(number)) & SIGNAL_BIT(number))) {
        arrivals.slots[number].info = *info;
        arrivals.slots[number].preferred_id = preferred_id;
        fetch_or(&arrivals.published, SIGNAL_BIT(number));
        return true;
    }
    bool merges = number < FIRST_QUEUED_SIGNAL &&
                  (info->si_code != SI_TIMER || SIGNAL_BIT(number) & CARRIER_SIGNALS);
    if (!merges)
        signal_queue_for_process(info);
    return merges;
}

signal_set signals_get_arrived(void) { return load_seq_cst(&arrivals.published); }

bool signal_take_arrival(signal_set among, siginfo_t *info, int *preferred_id) {
    signal_set arrived = signals_get_arrived() & among;
    if (!arrived)
        return false;
    int number = signal_get_lowest(arrived);
    *info = arrivals.slots[number].info;
    *preferred_id = arrivals.slots[number].preferred_id;
    fetch_and(&arrivals.published, ~SIGNAL_BIT(number));
    fetch_and(&arrivals.claimed, ~SIGNAL_BIT(number));
    return true;
}
