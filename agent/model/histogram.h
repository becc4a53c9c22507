/*
 * The one histogram layout: cycles, in the buckets of a Prometheus native histogram of schema 3.
 * Bucket i holds (2^((i-1)/8), 2^(i/8)]. Classic buckets are sums of these.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Period times latency passes 2^64 within weeks on a large host. */
__extension__ typedef unsigned __int128 count_t;

/* For formats with 64 bits. A window of the largest machine stays a hundred times below that. */
static inline uint64_t count_narrow(count_t count)
{
    return count > UINT64_MAX ? UINT64_MAX : (uint64_t)count;
}

static inline count_t cells_sum(const count_t *cells, size_t count)
{
    count_t sum = 0;

    while (count--)
        sum += cells[count];
    return sum;
}

#define HISTOGRAM_SCHEMA 3
#define HISTOGRAM_BUCKETS 129 /* up to 65536, where the hardware's counters end */

/* A histogram is this many cells in a row. */
enum {
    HISTOGRAM_SUM,
    HISTOGRAM_ZERO,
    HISTOGRAM_FIRST,
    HISTOGRAM_CELLS = HISTOGRAM_FIRST + HISTOGRAM_BUCKETS
};

/* The largest whole number in each bucket. Small ones repeat: those buckets stay empty. */
extern const uint32_t histogram_edges[HISTOGRAM_BUCKETS];

/* The buckets whose edges are the classic bounds. */
#define HISTOGRAM_CLASSIC_COUNT 13
extern const uint8_t histogram_classic[HISTOGRAM_CLASSIC_COUNT];

/* The cell for a value. The last bucket also takes all that is larger. */
static inline unsigned histogram_cell(uint32_t cycles)
{
    if (cycles < 2)
        return HISTOGRAM_ZERO + cycles;
    if (cycles > histogram_edges[HISTOGRAM_BUCKETS - 1])
        return HISTOGRAM_CELLS - 1;

    /* The power of two below the value, then a binary search of the eight buckets above it. */
    unsigned below = 8 * (31 - (unsigned)__builtin_clz(cycles - 1));

    below += cycles > histogram_edges[below + 4] ? 4 : 0;
    below += cycles > histogram_edges[below + 2] ? 2 : 0;
    below += cycles > histogram_edges[below + 1] ? 1 : 0;
    return HISTOGRAM_FIRST + below + 1;
}

static inline void histogram_add(count_t *histogram, uint32_t cycles, uint64_t weight)
{
    histogram[histogram_cell(cycles)] += weight;
    histogram[HISTOGRAM_SUM] += (count_t)weight * cycles;
}

count_t histogram_count(const count_t *histogram);
/* Linear within a bucket, as Prometheus 2 does it. NaN if the histogram is empty. */
double histogram_quantile(const count_t *histogram, double quantile);
/* Fills in the cumulative count at each classic bound, and returns the whole count. */
count_t histogram_cumulate(const count_t *histogram, count_t classic[HISTOGRAM_CLASSIC_COUNT]);
