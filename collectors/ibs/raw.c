#include "collectors/ibs/raw.h"

#include "collectors/base/bytes.h"
#include "collectors/ibs/registers.h"

/* The raw payload of an IBS sample is the capability word, then the registers. */
#define CAPS_SIZE 4
#define OP_REGISTER_COUNT 7
#define FETCH_REGISTER_COUNT 3

static bool has_registers(const struct sample_fields *fields, size_t count)
{
    return fields->raw_size >= CAPS_SIZE + 8 * count;
}

static uint64_t raw_register(const struct sample_fields *fields, size_t index)
{
    return load_u64(fields->raw + CAPS_SIZE + 8 * index);
}

static bool decode_op(const struct sample_fields *fields, const void *quirks, struct sample *sample)
{
    if (!has_registers(fields, OP_REGISTER_COUNT))
        return false;

    uint32_t caps = load_u32(fields->raw);
    size_t optional = (size_t) !!(caps & CAPS_BRANCH_TARGET) + !!(caps & CAPS_DATA4);
    struct ibs_op_registers registers = {
        .ctl = raw_register(fields, 0),
        .rip = raw_register(fields, 1),
        .data = raw_register(fields, 2),
        .data2 = raw_register(fields, 3),
        .data3 = raw_register(fields, 4),
        .physical = raw_register(fields, 6),
        .linear = raw_register(fields, 5),
    };

    return has_registers(fields, OP_REGISTER_COUNT + optional) &&
           ibs_decode_op(&registers, caps, quirks, sample);
}

static bool decode_fetch(const struct sample_fields *fields, const void *quirks,
                         struct sample *sample)
{
    if (!has_registers(fields, FETCH_REGISTER_COUNT))
        return false;

    uint32_t caps = load_u32(fields->raw);
    struct ibs_fetch_registers registers = {
        .ctl = raw_register(fields, 0),
        .linear = raw_register(fields, 1),
    };

    if (caps & CAPS_FETCH_EXTENDED) {
        if (!has_registers(fields, FETCH_REGISTER_COUNT + 1))
            return false;
        /* Before Linux 5.10 op registers stood in its place, and made the payload longer. */
        if (!has_registers(fields, FETCH_REGISTER_COUNT + 2))
            registers.extended = raw_register(fields, FETCH_REGISTER_COUNT);
    }
    return ibs_decode_fetch(&registers, caps, quirks, sample);
}

void ibs_use_raw_registers(struct perf_decoder *decoder, enum ibs_unit unit,
                           const struct ibs_quirks *quirks)
{
    decoder->payload = PAYLOAD_RAW;
    decoder->decode_raw = unit == IBS_OP ? decode_op : decode_fetch;
    decoder->raw_context = quirks;
}
