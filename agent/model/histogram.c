#include "agent/model/histogram.h"

#include <math.h>

/* floor(2^(i/8)) */
const uint32_t histogram_edges[HISTOGRAM_BUCKETS] = {
    1,     1,     1,     1,     1,     1,     1,     1,     2,     2,     2,     2,     2,
    3,     3,     3,     4,     4,     4,     5,     5,     6,     6,     7,     8,     8,
    9,     10,    11,    12,    13,    14,    16,    17,    19,    20,    22,    24,    26,
    29,    32,    34,    38,    41,    45,    49,    53,    58,    64,    69,    76,    82,
    90,    98,    107,   117,   128,   139,   152,   165,   181,   197,   215,   234,   256,
    279,   304,   331,   362,   394,   430,   469,   512,   558,   608,   663,   724,   789,
    861,   939,   1024,  1116,  1217,  1327,  1448,  1579,  1722,  1878,  2048,  2233,  2435,
    2655,  2896,  3158,  3444,  3756,  4096,  4466,  4870,  5311,  5792,  6316,  6888,  7512,
    8192,  8933,  9741,  10623, 11585, 12633, 13777, 15024, 16384, 17866, 19483, 21247, 23170,
    25267, 27554, 30048, 32768, 35733, 38967, 42494, 46340, 50535, 55108, 60096, 65536,
};

/* 32, 64, 128, 256, 362, 430, 512, 608, 724, 1024, 1448, 2048 and 4096: dense where DRAM lies. */
const uint8_t histogram_classic[HISTOGRAM_CLASSIC_COUNT] = {
    40, 48, 56, 64, 68, 70, 72, 74, 76, 80, 84, 88, 96,
};

count_t histogram_count(const count_t *histogram)
{
    return cells_sum(histogram + HISTOGRAM_ZERO, HISTOGRAM_CELLS - HISTOGRAM_ZERO);
}

count_t histogram_cumulate(const count_t *histogram, count_t classic[HISTOGRAM_CLASSIC_COUNT])
{
    count_t count = histogram[HISTOGRAM_ZERO];
    unsigned next = 0;

    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        count += histogram[HISTOGRAM_FIRST + bucket];
        if (next < HISTOGRAM_CLASSIC_COUNT && bucket == histogram_classic[next])
            classic[next++] = count;
    }
    return count;
}

double histogram_quantile(const count_t *histogram, double quantile)
{
    double rank = quantile * (double)histogram_count(histogram);

    for (unsigned cell = HISTOGRAM_ZERO; cell < HISTOGRAM_CELLS; cell++) {
        double count = (double)histogram[cell];

        if (histogram[cell] && rank <= count) {
            double upper = cell == HISTOGRAM_ZERO ? 0 : exp2((cell - HISTOGRAM_FIRST) / 8.0);
            double lower = upper * exp2(-1 / 8.0);

            return lower + (upper - lower) * rank / count;
        }
        rank -= count;
    }
    return NAN;
}
