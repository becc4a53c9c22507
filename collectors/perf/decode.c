#include "collectors/perf/decode.h"

#include "collectors/base/bytes.h"
#include "collectors/base/linux.h"
#include "collectors/perf/data_source.h"

static unsigned misc_of(const uint8_t *record)
{
    return load_u16(record + offsetof(struct perf_event_header, misc));
}

static unsigned cpu_mode_of(const uint8_t *record)
{
    return misc_of(record) & PERF_RECORD_MISC_CPUMODE_MASK;
}

static void decode_origin(const struct sample_layout *layout, const uint8_t *record,
                          const struct sample_fields *fields, struct sample *sample)
{
    sample->in_guest = cpu_mode_of(record) >= PERF_RECORD_MISC_GUEST_KERNEL;
    sample->call_chain = fields->call_chain;
    if (layout->sample_type & PERF_SAMPLE_IP)
        sample->code_address = load_u64(record + layout->ip_at);
    if (layout->sample_type & PERF_SAMPLE_ADDR)
        sample->data_address = load_u64(record + layout->address_at);
    if (layout->sample_type & PERF_SAMPLE_TID) {
        sample->pid = (int32_t)load_u32(record + layout->tid_at);
        sample->tid = (int32_t)load_u32(record + layout->tid_at + 4);
    }
    if (layout->sample_type & PERF_SAMPLE_CGROUP)
        sample->cgroup_id = load_u64(fields->tail + layout->cgroup_at);
    else if (sample->pid > 0)
        sample->cgroup_id = CGROUP_OF_PROCESS | (uint32_t)sample->pid;
}

static uint8_t mode_of(const uint8_t *record)
{
    static const uint8_t modes[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
        [PERF_RECORD_MISC_KERNEL] = MODE_KERNEL,
        [PERF_RECORD_MISC_USER] = MODE_USER,
        [PERF_RECORD_MISC_GUEST_KERNEL] = MODE_KERNEL,
        [PERF_RECORD_MISC_GUEST_USER] = MODE_USER,
    };

    return modes[cpu_mode_of(record)];
}

static uint64_t weight_of(const struct sample_layout *layout, const struct sample_fields *fields)
{
    if (layout->sample_type & PERF_SAMPLE_WEIGHT_STRUCT)
        return (uint32_t)load_u64(fields->middle);
    return layout->sample_type & PERF_SAMPLE_WEIGHT ? load_u64(fields->middle) : 0;
}

bool perf_decode_sample(const struct perf_decoder *decoder, const uint8_t *record, size_t size,
                        uint32_t cpu, struct sample *sample)
{
    const struct sample_layout *layout = &decoder->layout;
    struct sample_fields fields;

    /* In two parts, which GCC clears with a few stores. For the whole it takes the slow `rep stos`.
     */
    memset(sample, 0, offsetof(struct sample, pid));
    sample->period = decoder->period;
    memset(&sample->pid, 0, sizeof(*sample) - offsetof(struct sample, pid));
    sample->cpu = cpu;
    if (size < layout->head_size)
        return false;
    if (layout->sample_type & PERF_SAMPLE_TIME)
        sample->time_ns = load_u64(record + layout->time_at);
    if (layout->sample_type & PERF_SAMPLE_CPU)
        sample->cpu = load_u32(record + layout->cpu_at);
    if (layout->sample_type & PERF_SAMPLE_PERIOD)
        sample->period = load_u64(record + layout->period_at);
    if (!sample_layout_locate(layout, record, size, &fields))
        return false;
    if (layout->sample_type & PERF_SAMPLE_PHYS_ADDR)
        sample->physical_address = load_u64(fields.tail);
    decode_origin(layout, record, &fields, sample);

    switch (decoder->payload) {
    case PAYLOAD_RAW:
        return decoder->decode_raw(&fields, decoder->raw_context, sample);
    case PAYLOAD_DATA_SOURCE:
        data_source_decode(load_u64(fields.middle + layout->data_source_at),
                           weight_of(layout, &fields), decoder->from_ibs, sample);
        break;
    case PAYLOAD_NONE:
        break;
    }
    if (decoder->needs_exact_ip && !(misc_of(record) & PERF_RECORD_MISC_EXACT_IP))
        sample->code_address = 0;
    else
        sample->mode = mode_of(record);
    return true;
}
