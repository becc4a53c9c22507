/* The layout against a writer that goes field by field, as the kernel does. */
#include "tests/unit/test.h"

#include "collectors/base/bytes.h"

struct writer {
    struct perf_event_attr attr;
    uint64_t *seed;
    uint64_t words[256];
    size_t count;
};

/* A one-word field holds its own bit, so that it can be recognised. */
static void put_fields(struct writer *writer, const uint64_t *bits)
{
    for (; *bits; bits++)
        if (writer->attr.sample_type & *bits)
            writer->words[writer->count++] = *bits;
}

#define PUT(writer, ...) put_fields(writer, (const uint64_t[]){__VA_ARGS__, 0})

static uint64_t put_count(struct writer *writer, uint64_t limit, uint64_t scale)
{
    uint64_t count = random_below(writer->seed, limit);

    writer->words[writer->count++] = count * scale;
    return count;
}

static void put_read(struct writer *writer)
{
    uint64_t format = writer->attr.read_format;
    uint64_t members = format & PERF_FORMAT_GROUP ? put_count(writer, 4, 1) : 1;

    writer->count += (format & 1) + (format >> 1 & 1);
    writer->count += members * (1 + (format >> 2 & 1) + (format >> 4 & 1));
}

static void put_registers(struct writer *writer, uint64_t mask)
{
    if (put_count(writer, 3, 1))
        writer->count += __builtin_popcountll(mask);
}

static void put_sample(struct writer *writer)
{
    uint64_t type = writer->attr.sample_type, branches = writer->attr.branch_sample_type, count;

    writer->count = 1;
    PUT(writer, PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP, PERF_SAMPLE_TID, PERF_SAMPLE_TIME,
        PERF_SAMPLE_ADDR, PERF_SAMPLE_ID, PERF_SAMPLE_STREAM_ID, PERF_SAMPLE_CPU,
        PERF_SAMPLE_PERIOD);
    if (type & PERF_SAMPLE_READ)
        put_read(writer);
    if (type & PERF_SAMPLE_CALLCHAIN) {
        count = put_count(writer, 9, 1);
        writer->count += count;
    }
    if (type & PERF_SAMPLE_RAW) {
        writer->words[writer->count] = 12 | (uint64_t)PERF_SAMPLE_RAW << 32;
        writer->count += 2;
    }
    if (type & PERF_SAMPLE_BRANCH_STACK) {
        count = put_count(writer, 5, 1);
        writer->count += (branches >> 17 & 1) + count * (3 + (branches >> 19 & 1));
    }
    if (type & PERF_SAMPLE_REGS_USER)
        put_registers(writer, writer->attr.sample_regs_user);
    if (type & PERF_SAMPLE_STACK_USER) {
        count = put_count(writer, 4, 8);
        writer->count += count + (count != 0);
    }
    PUT(writer, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, PERF_SAMPLE_DATA_SRC,
        PERF_SAMPLE_TRANSACTION);
    if (type & PERF_SAMPLE_REGS_INTR)
        put_registers(writer, writer->attr.sample_regs_intr);
    PUT(writer, PERF_SAMPLE_PHYS_ADDR, PERF_SAMPLE_CGROUP, PERF_SAMPLE_DATA_PAGE_SIZE,
        PERF_SAMPLE_CODE_PAGE_SIZE);
}

static void assert_field(uint64_t type, uint64_t bit, const uint8_t *at)
{
    if (type & bit)
        assert_int_equal(load_u64(at), bit);
}

TEST(fields_are_found_for_any_sample_type)
{
    uint64_t seed = 2;

    for (int round = 0; round < 20000; round++) {
        struct writer writer = {.seed = &seed};
        const uint8_t *record = (const uint8_t *)writer.words;
        uint64_t type = random_below(&seed, 1 << 25) & ~PERF_SAMPLE_AUX;
        struct sample_fields fields;

        writer.attr.sample_type = type;
        writer.attr.read_format = random_below(&seed, 32);
        writer.attr.branch_sample_type = random_next(&seed);
        writer.attr.sample_regs_user = random_next(&seed);
        writer.attr.sample_regs_intr = random_next(&seed);
        put_sample(&writer);

        struct sample_layout layout = sample_layout_of(&writer.attr);

        assert_false(sample_layout_locate(&layout, record, 8 * writer.count - 8, &fields));
        assert_true(sample_layout_locate(&layout, record, 8 * writer.count, &fields));
        assert_field(type, PERF_SAMPLE_TIME, record + layout.time_at);
        assert_field(type, PERF_SAMPLE_CPU, record + layout.cpu_at);
        assert_field(type, PERF_SAMPLE_PERIOD, record + layout.period_at);
        assert_field(type, PERF_SAMPLE_DATA_SRC, fields.middle + layout.data_source_at);
        assert_field(type, PERF_SAMPLE_PHYS_ADDR, fields.tail);
        assert_int_equal(fields.raw_size, type & PERF_SAMPLE_RAW ? 12 : 0);
        if (type & PERF_SAMPLE_RAW)
            assert_int_equal(load_u32(fields.raw), PERF_SAMPLE_RAW);
    }
}

TEST(a_count_that_would_wrap_the_offset_is_refused)
{
    struct sample_layout layout =
        sample_layout_of(&(struct perf_event_attr){.sample_type = PERF_SAMPLE_CALLCHAIN});
    uint64_t record[] = {0, UINT64_C(1) << 61, 0};
    struct sample_fields fields;

    assert_false(sample_layout_locate(&layout, (const uint8_t *)record, sizeof(record), &fields));
}

RUN_TESTS(CASE(fields_are_found_for_any_sample_type),
          CASE(a_count_that_would_wrap_the_offset_is_refused))
