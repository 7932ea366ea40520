/* histogram.h: percentiles of any number of values, in fixed memory and to within 1%. */
#pragma once

#include <stdint.h>

/* Each power of two is divided into 2^HISTOGRAM_PRECISION buckets. */
constexpr int HISTOGRAM_PRECISION = 6;

struct histogram {
    uint64_t count;
    uint64_t buckets[64 << HISTOGRAM_PRECISION];
};

void histogram_add(struct histogram *histogram, uint64_t value);
uint64_t histogram_get_percentile(const struct histogram *histogram, unsigned percent);
