#include "histogram.h"

constexpr int STEPS = 1 << HISTOGRAM_PRECISION;

void histogram_add(struct histogram *histogram, uint64_t value) {
    unsigned dropped_bits = 63 - __builtin_clzll(value | STEPS) - HISTOGRAM_PRECISION;
    histogram->buckets[(uint64_t)dropped_bits * STEPS + (value >> dropped_bits)]++;
    histogram->count++;
}

static uint64_t get_bucket_midpoint(uint64_t bucket) {
    uint64_t dropped_bits = bucket < STEPS ? 0 : bucket / STEPS - 1;
    return ((bucket - dropped_bits * STEPS) << dropped_bits) + (1ULL << dropped_bits) / 2;
}

uint64_t histogram_get_percentile(const struct histogram *histogram, unsigned percent) {
    uint64_t bucket = 0, seen = histogram->buckets[0];
    while (seen * 100 < histogram->count * percent)
        seen += histogram->buckets[++bucket];
    return get_bucket_midpoint(bucket);
}
