/* counts.h: what libvtshim-transfers.so reports. The monitor's accesses are not counted. */
#pragma once

struct transfer_counts {
    unsigned long transfers;       /* accesses that needed a line from another carrier's cache */
    unsigned long group_transfers; /* those whose last writer was in another group of slots */
    unsigned long slot_visits;     /* runs of accesses to a slot that is not the carrier's own */
    unsigned long active_carriers;
    /* Of the lines that at least half of the groups wrote: the most writes by each carrier. */
    unsigned long max_line_writes;
};

/* Returns the counts since the previous call. */
__attribute__((visibility("default"))) void vtshim_take_transfer_counts(struct transfer_counts *);
