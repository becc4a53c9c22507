#include "collectors/perf/layout.h"

#include "collectors/base/bytes.h"
#include "collectors/base/linux.h"

/* Newer than some kernel headers that we build with. */
#define BRANCH_COUNTERS (UINT64_C(1) << 19)

#define BEFORE_RAW (PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN)
#define AFTER_RAW (PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* The size of one 64-bit field for each of `bits` that is in `format`. */
static uint8_t words(uint64_t format, uint64_t bits)
{
    return (uint8_t)(8 * __builtin_popcountll(format & bits));
}

struct sample_layout sample_layout_of(const struct perf_event_attr *attr)
{
    uint64_t type = attr->sample_type;
    uint8_t times =
        words(attr->read_format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    uint8_t member = 8 + words(attr->read_format, PERF_FORMAT_ID | READ_FORMAT_LOST);
    bool is_group = attr->read_format & PERF_FORMAT_GROUP;
    struct sample_layout layout = {
        .sample_type = type,
        .read_size = is_group ? times : times + member,
        .read_member_size = is_group ? member : 0,
        .branch_index_size = words(attr->branch_sample_type, PERF_SAMPLE_BRANCH_HW_INDEX),
        .branch_size = 24 + words(attr->branch_sample_type, BRANCH_COUNTERS),
        .user_register_count = (uint8_t)__builtin_popcountll(attr->sample_regs_user),
        .interrupt_register_count = (uint8_t)__builtin_popcountll(attr->sample_regs_intr),
    };

    layout.ip_at = RECORD_HEADER_SIZE + words(type, PERF_SAMPLE_IDENTIFIER);
    layout.tid_at = layout.ip_at + words(type, PERF_SAMPLE_IP);
    layout.time_at = layout.tid_at + words(type, PERF_SAMPLE_TID);
    layout.address_at = layout.time_at + words(type, PERF_SAMPLE_TIME);
    layout.cpu_at = layout.time_at + words(type, PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
                                                     PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
    if (type & PERF_SAMPLE_IDENTIFIER)
        layout.id_at = sizeof(struct perf_event_header);
    else if (type & PERF_SAMPLE_ID)
        layout.id_at = layout.time_at + words(type, PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
    layout.period_at = layout.cpu_at + words(type, PERF_SAMPLE_CPU);
    layout.head_size = layout.period_at + words(type, PERF_SAMPLE_PERIOD);

    layout.data_source_at = type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT) ? 8 : 0;
    layout.middle_size =
        layout.data_source_at + words(type, PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION);
    layout.cgroup_at = words(type, PERF_SAMPLE_PHYS_ADDR);
    layout.tail_size = words(type, PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |
                                       PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE);
    return layout;
}

/* An offset into a record. Once past the end it stays so, and reads give 0. */
struct walk {
    const uint8_t *record;
    size_t size;
    size_t at;
};

static uint64_t take_word(struct walk *walk)
{
    walk->at += 8;
    return walk->at <= walk->size ? load_u64(walk->record + walk->at - 8) : 0;
}

static void skip(struct walk *walk, uint64_t count, size_t item_size)
{
    walk->at += count > walk->size ? walk->size + 1 : count * item_size;
}

static void skip_registers(struct walk *walk, uint8_t count)
{
    if (take_word(walk) != PERF_SAMPLE_REGS_ABI_NONE)
        skip(walk, count, 8);
}

/* Returns where the call chain is, or 0. */
static size_t skip_before_raw(struct walk *walk, const struct sample_layout *layout)
{
    if (layout->sample_type & PERF_SAMPLE_READ) {
        if (layout->read_member_size)
            skip(walk, take_word(walk), layout->read_member_size);
        walk->at += layout->read_size;
    }
    if (!(layout->sample_type & PERF_SAMPLE_CALLCHAIN))
        return 0;

    size_t chain_at = walk->at;

    skip(walk, take_word(walk), 8);
    return chain_at;
}

static void skip_after_raw(struct walk *walk, const struct sample_layout *layout)
{
    if (layout->sample_type & PERF_SAMPLE_BRANCH_STACK) {
        skip(walk, take_word(walk), layout->branch_size);
        walk->at += layout->branch_index_size;
    }
    if (layout->sample_type & PERF_SAMPLE_REGS_USER)
        skip_registers(walk, layout->user_register_count);
    if (layout->sample_type & PERF_SAMPLE_STACK_USER) {
        uint64_t stack_size = take_word(walk);

        skip(walk, stack_size, 1);
        walk->at += stack_size ? 8 : 0;
    }
}

bool sample_layout_locate(const struct sample_layout *layout, const uint8_t *record, size_t size,
                          struct sample_fields *fields)
{
    struct walk walk = {record, size, layout->head_size};
    uint64_t type = layout->sample_type;
    size_t raw_at = 0, raw_size = 0;
    size_t chain_at = type & BEFORE_RAW ? skip_before_raw(&walk, layout) : 0;

    if (type & PERF_SAMPLE_RAW) {
        raw_at = walk.at + 4;
        if (raw_at > size)
            return false;
        raw_size = load_u32(record + walk.at);
        walk.at = raw_at + raw_size;
    }
    if (type & AFTER_RAW)
        skip_after_raw(&walk, layout);

    size_t middle_at = walk.at;

    walk.at += layout->middle_size;
    if (type & PERF_SAMPLE_REGS_INTR)
        skip_registers(&walk, layout->interrupt_register_count);
    if (walk.at + layout->tail_size > size)
        return false;
    *fields = (struct sample_fields){record + middle_at, record + walk.at, record + raw_at,
                                     raw_size, chain_at ? record + chain_at : NULL};
    return true;
}
