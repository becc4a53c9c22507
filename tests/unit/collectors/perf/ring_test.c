#include "tests/unit/test.h"

#define RING_SIZE 1024

struct received {
    uint64_t samples, period_sum;
    struct coverage coverage;
};

static void take_samples(void *context, const struct sample *samples, size_t count)
{
    struct received *received = context;

    received->samples += count;
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(samples[i].cpu, 767);
        received->period_sum += samples[i].period;
    }
}

static void take_coverage(void *context, uint32_t cpu, const struct coverage *coverage)
{
    struct received *received = context;

    assert_int_equal(cpu, 767);
    received->coverage.lost += coverage->lost;
    received->coverage.invalid += coverage->invalid;
    received->coverage.throttled_ns += coverage->throttled_ns;
}

static struct received drain(struct ring_reader *reader)
{
    struct perf_decoder decoder = test_op_decoder();
    struct received received = {0};

    reader->decoder = &decoder;
    reader->cpu = 767;
    ring_reader_drain(reader, &(struct sample_sink){take_samples, take_coverage, &received});
    reader->decoder = NULL;
    assert_int_equal(reader->ring.control->data_tail, reader->ring.control->data_head);
    return received;
}

static void write_notice(struct ring *ring, uint32_t type, uint64_t first, uint64_t second)
{
    struct {
        struct perf_event_header header;
        uint64_t words[3];
    } notice = {{type, 0, sizeof(notice)}, {first, second}};

    assert_true(test_ring_write(ring, &notice, sizeof(notice)));
}

/* The model is a plain array of all that was written. */
static void check_one_filling(struct ring *ring, struct ring_pass *pass, uint64_t *seed)
{
    uint8_t model[2 * RING_SIZE];
    size_t written = 0, read = 0, size;

    for (;; written += size) {
        size = 8 * (1 + random_below(seed, random_below(seed, 8) ? 20 : RING_SIZE / 8));
        for (size_t i = 0; i < size; i++)
            model[written + i] = random_next(seed);
        memcpy(model + written + 6, &(uint16_t){size}, 2);
        if (!test_ring_write(ring, model + written, size))
            break;
    }
    ring_begin(pass, ring);
    for (const uint8_t *record; (record = ring_next(pass, &size)); read += size)
        assert_memory_equal(record, model + read, size);
    ring_end(pass);
    assert_int_equal(read, written);
    assert_false(pass->corrupt);
    assert_int_equal(ring->control->data_tail, ring->control->data_head);
}

TEST(records_come_out_whole_at_every_wrap_position)
{
    static struct ring_pass pass;
    struct ring ring = test_ring_new(RING_SIZE);
    uint64_t seed = 1;

    for (uint64_t start = 0; start < RING_SIZE; start += 8) {
        for (int round = 0; round < 50; round++) {
            /* Odd rounds also wrap the 64-bit counters. */
            ring.control->data_head = ring.control->data_tail =
                round % 2 ? start - RING_SIZE : start;
            check_one_filling(&ring, &pass, &seed);
        }
    }
    test_ring_free(&ring);
}

TEST(a_corrupt_size_skips_to_the_head_and_is_counted)
{
    static const uint16_t sizes[] = {0, 4, 12, 4096};
    struct ring_reader reader = {.ring = test_ring_new(RING_SIZE)};
    struct op_record good = test_op_record(16, 0, 0, 0), bad = good;

    for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
        bad.header.size = sizes[i];
        test_ring_write(&reader.ring, &good, sizeof(good));
        test_ring_write(&reader.ring, &bad, sizeof(bad));

        struct received received = drain(&reader);

        assert_int_equal(received.samples, 1);
        assert_int_equal(received.coverage.invalid, 1);
    }
    test_ring_free(&reader.ring);
}

TEST(malformed_samples_are_invalid_and_their_neighbours_count)
{
    struct ring_reader reader = {.ring = test_ring_new(1 << 16)};
    struct op_record good = test_op_record(160, 0, 0, 0), bad[4] = {good, good, good, good};

    bad[0].raw_size = 60;
    bad[1].raw_size = UINT32_MAX;
    bad[2].ctl = 0;
    bad[3].header.size = 16;
    for (size_t i = 0; i < 400; i++) {
        test_ring_write(&reader.ring, &good, sizeof(good));
        if (i < ARRAY_LENGTH(bad))
            test_ring_write(&reader.ring, &bad[i], bad[i].header.size);
    }

    struct received received = drain(&reader);

    assert_int_equal(received.samples, 400);
    assert_int_equal(received.period_sum, 400 * 160);
    assert_int_equal(received.coverage.invalid, ARRAY_LENGTH(bad));
    test_ring_free(&reader.ring);
}

TEST(losses_count_once_and_throttling_spans_drains)
{
    struct ring_reader reader = {.ring = test_ring_new(RING_SIZE)};

    write_notice(&reader.ring, PERF_RECORD_LOST, 1, 7);
    assert_int_equal(drain(&reader).coverage.lost, 0);
    reader.counts_losses = true;
    write_notice(&reader.ring, PERF_RECORD_LOST, 1, 7);
    write_notice(&reader.ring, PERF_RECORD_THROTTLE, 1000, 0);
    assert_int_equal(drain(&reader).coverage.lost, 7);
    write_notice(&reader.ring, PERF_RECORD_UNTHROTTLE, 1400, 0);
    write_notice(&reader.ring, PERF_RECORD_UNTHROTTLE, 9000, 0);
    write_notice(&reader.ring, PERF_RECORD_THROTTLE, 10000, 0);
    write_notice(&reader.ring, PERF_RECORD_LOST, 1, 2);
    write_notice(&reader.ring, PERF_RECORD_UNTHROTTLE, 90000, 0);
    assert_int_equal(drain(&reader).coverage.throttled_ns, 400);
    test_ring_free(&reader.ring);
}

RUN_TESTS(CASE(records_come_out_whole_at_every_wrap_position),
          CASE(a_corrupt_size_skips_to_the_head_and_is_counted),
          CASE(malformed_samples_are_invalid_and_their_neighbours_count),
          CASE(losses_count_once_and_throttling_spans_drains))
