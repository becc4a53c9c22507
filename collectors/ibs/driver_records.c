#include "collectors/ibs/driver_records.h"

#include "collectors/base/bytes.h"
#include "collectors/ibs/registers.h"

/*
 * Both kinds begin with their control register, and end with the thread, process, CPU and a flag.
 */
#define TID_FROM_END 16
#define PID_FROM_END 12
#define CPU_FROM_END 8

enum {
    OP_RIP_AT = 8,
    OP_DATA_AT = 16,
    OP_DATA2_AT = 24,
    OP_DATA3_AT = 32,
    OP_LINEAR_AT = 48,
    OP_PHYSICAL_AT = 56
};
enum {
    FETCH_EXTENDED_AT = 8,
    FETCH_LINEAR_AT = 16
};

static uint64_t period_of(enum ibs_unit unit, uint64_t ctl)
{
    return unit == IBS_OP ? OP_CTL_PERIOD(ctl) : FETCH_CTL_PERIOD(ctl);
}

struct ibs_settings driver_record_settings(enum ibs_unit unit, const uint8_t *record)
{
    struct ibs_settings settings = ibs_settings_of(unit, load_u64(record), 0);

    settings.period = period_of(unit, load_u64(record));
    return settings;
}

static bool decode(enum ibs_unit unit, const struct ibs_quirks *quirks, const uint8_t *record,
                   struct sample *sample)
{
    uint64_t ctl = load_u64(record);
    const uint8_t *end = record + driver_record_size(unit);

    *sample = (struct sample){.period = period_of(unit, ctl),
                              .cgroup_id = CGROUP_OF_PROCESS | load_u32(end - PID_FROM_END),
                              .pid = (int32_t)load_u32(end - PID_FROM_END),
                              .tid = (int32_t)load_u32(end - TID_FROM_END),
                              .cpu = load_u32(end - CPU_FROM_END)};
    if (!sample->period)
        return false;
    if (unit == IBS_FETCH) {
        struct ibs_fetch_registers registers = {ctl, load_u64(record + FETCH_LINEAR_AT),
                                                load_u64(record + FETCH_EXTENDED_AT)};

        return ibs_decode_fetch(&registers, quirks->usual_caps, quirks, sample);
    }

    struct ibs_op_registers registers = {
        .ctl = ctl,
        .rip = load_u64(record + OP_RIP_AT),
        .data = load_u64(record + OP_DATA_AT),
        .data2 = load_u64(record + OP_DATA2_AT),
        .data3 = load_u64(record + OP_DATA3_AT),
        .physical = load_u64(record + OP_PHYSICAL_AT),
        .linear = load_u64(record + OP_LINEAR_AT),
    };

    return ibs_decode_op(&registers, quirks->usual_caps, quirks, sample);
}

void driver_records_decode(enum ibs_unit unit, const struct ibs_quirks *quirks,
                           const uint8_t *records, size_t count, const struct sample_sink *sink)
{
    struct sample_batch batch;

    sample_batch_init(&batch, sink);
    for (size_t i = 0; i < count; i++) {
        struct sample *sample = &batch.samples[batch.count];

        if (decode(unit, quirks, records + i * driver_record_size(unit), sample))
            sample_batch_keep(&batch);
        else
            sink->coverage(sink->context, sample->cpu, &(struct coverage){.invalid = 1});
    }
    sample_batch_flush(&batch);
}
