/*
 * CPU time of the agent's own work, with no kernel in it, on a modelled host of 768 CPUs and 16
 * nodes: the real ring reader over rings in memory, a tick, and each encoder. Prints JSON.
 */
#include <stdlib.h>
#include <time.h>

#include "agent/metrics/metrics.h"
#include "collectors/ibs/unit.h"
#include "tests/unit/support.h"

#define NODES 16
#define CPUS 768
#define SAMPLES_PER_CPU 520 /* 400,000 a second in all */
#define WINDOWS 9

static double cpu_ns(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)(time.tv_sec * NS_PER_SECOND + time.tv_nsec);
}

static int by_value(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double median(double *values)
{
    qsort(values, WINDOWS, sizeof(*values), by_value);
    return values[WINDOWS / 2];
}

/* Half are no memory op, a third hit L1, and the rest miss it, with any source and latency. */
static void fill(struct ring *ring, uint64_t *seed)
{
    static const uint64_t sources[] = {0x01, 0x02, 0x03, 0x03, 0x13, 0x15};

    for (int i = 0; i < SAMPLES_PER_CPU; i++) {
        uint64_t kind = random_below(seed, 6);
        uint64_t access = kind < 5 ? 0x60001 + kind % 2 : 0x160081 | random_below(seed, 1500) << 32;
        struct op_record record =
            test_op_record(10000000, sources[random_below(seed, ARRAY_LENGTH(sources))],
                           kind < 3 ? 0 : access, GIB + random_below(seed, NODES * GIB));

        test_ring_write(ring, &record, sizeof(record));
    }
}

static double time_encoder(const struct snapshot *snapshot, enum metrics_format format,
                           size_t *series)
{
    double times[WINDOWS];

    for (int round = 0; round < WINDOWS; round++) {
        struct buffer body = {0};
        double start = cpu_ns();

        metrics_encode(&(struct metrics_input){snapshot, &(struct cpu_model){0}}, format, &body);
        times[round] = cpu_ns() - start;
        for (size_t at = 1; !round && format == FORMAT_TEXT && at < body.size; at++)
            *series += body.bytes[at - 1] == '\n' && body.bytes[at] != '#';
        buffer_free(&body);
    }
    return median(times);
}

int main(void)
{
    static struct ring_reader readers[CPUS];
    struct topology *topology = test_topology(NULL, NODES, CPUS / NODES);
    struct perf_decoder decoder = test_op_decoder();
    struct sampler_info info =
        ibs_sampler_info(&(struct ibs_settings){IBS_OP}, &decoder.quirks, 0xbff);
    double drains[WINDOWS], ticks[WINDOWS];
    struct ledger ledger;
    struct board board;
    uint64_t seed = 1;
    size_t series = 0;

    ledger_init(&ledger, topology);
    board_init(&board, 600 * NS_PER_SECOND, 4 << 20);

    struct sample_sink sink = account_sink(ledger_account(&ledger, &info));

    for (uint32_t cpu = 0; cpu < CPUS; cpu++)
        readers[cpu] = (struct ring_reader){test_ring_new(1 << 16), &decoder, cpu};
    for (int window = 0; window < WINDOWS; window++) {
        for (uint32_t cpu = 0; cpu < CPUS; cpu++)
            fill(&readers[cpu].ring, &seed);

        double start = cpu_ns();

        for (uint32_t cpu = 0; cpu < CPUS; cpu++)
            ring_reader_drain(&readers[cpu], &sink);
        drains[window] = cpu_ns() - start;
        board_post_window(&board, &ledger,
                          &(struct window_time){0, NS_PER_SECOND, window * NS_PER_SECOND});
        ticks[window] = cpu_ns() - start - drains[window];
    }

    double text = time_encoder(board.snapshot, FORMAT_TEXT, &series);
    double protobuf = time_encoder(board.snapshot, FORMAT_PROTOBUF, &series);

    printf("{\"samples\": %d, \"drain_ns\": %.0f, \"tick_ns\": %.0f, \"series\": %zu, "
           "\"text_ns\": %.0f, \"protobuf_ns\": %.0f, \"window_bytes\": %zu}\n",
           CPUS * SAMPLES_PER_CPU, median(drains), median(ticks), series, text, protobuf,
           board.history.bytes / WINDOWS);
    for (uint32_t cpu = 0; cpu < CPUS; cpu++)
        test_ring_free(&readers[cpu].ring);
    board_free(&board);
    ledger_free(&ledger);
    topology_unref(topology);
    return EXIT_SUCCESS;
}
