/* seccomp_filter.h: tells whether a seccomp filter would let us print our one line. */
#pragma once

#include <linux/filter.h>

/* The kernel must have accepted the filter. False also if it is too involved to tell. */
bool filter_allows_message(const struct sock_fprog *filter);
/* The same for these calls with any arguments. `numbers` ends with -1. */
bool filter_allows_calls(const struct sock_fprog *filter, const int numbers[]);
