/* Works out what a recorded event is: its name, and how to decode its samples. */
#include <inttypes.h>

#include "collectors/base/linux.h"
#include "collectors/ibs/raw.h"
#include "collectors/ibs/registers.h"
#include "collectors/perf/event_generic.h"
#include "collectors/recording/perf_file.h"

#define NOT_IBS IBS_UNIT_COUNT

/* The start of a raw IBS payload. All zero if there is none. */
struct raw_start {
    size_t size;
    uint32_t caps;
    uint64_t ctl;
};

static struct raw_start raw_start_of(const struct recorded_event *event, const uint8_t *record,
                                     size_t size)
{
    struct sample_fields fields;

    if (!record || !sample_layout_locate(&event->decoder.layout, record, size, &fields) ||
        fields.raw_size < 12)
        return (struct raw_start){0};
    return (struct raw_start){fields.raw_size, load_u32(fields.raw), load_u64(fields.raw + 4)};
}

static enum ibs_unit unit_by_payload(struct raw_start raw)
{
    const uint64_t op = OP_CTL_ENABLED | OP_CTL_VALID, fetch = FETCH_CTL_ENABLED | FETCH_CTL_VALID;

    if ((raw.caps & CAPS_BOTH_UNITS) != CAPS_BOTH_UNITS)
        return NOT_IBS;
    if ((raw.size == 28 || raw.size == 36) && (raw.ctl & fetch) == fetch)
        return IBS_FETCH;
    if ((raw.size == 60 || raw.size == 68 || raw.size == 76) && (raw.ctl & op) == op)
        return IBS_OP;
    return NOT_IBS;
}

static enum ibs_unit unit_by_name(const struct perf_file *file, const struct recorded_event *event)
{
    for (unsigned unit = 0; unit < IBS_UNIT_COUNT; unit++) {
        size_t length = strlen(ibs_unit_name(unit));

        if (event->attr.type == file->ibs_types[unit] ||
            (strncmp(event->name, ibs_unit_name(unit), length) == 0 && event->name[length] == '/'))
            return unit;
    }
    return NOT_IBS;
}

/* On AMD, IBS serves precise core events such as cycles:p. A cut file no longer names its PMUs. */
static bool may_be_ibs(const struct perf_file *file, const struct perf_event_attr *attr)
{
    enum cpu_vendor vendor = file->reader->recording->cpu.vendor;

    if (vendor != VENDOR_AMD && vendor != VENDOR_UNKNOWN)
        return false;
    if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_RAW)
        return attr->precise_ip;
    return attr->type >= PERF_TYPE_MAX && !file->names_pmus;
}

static void name_event(struct sampler_info *info, const struct recorded_event *event)
{
    const char *name = event->name[0] ? event->name : NULL;

    for (size_t i = 0; !name && i < generic_event_count; i++)
        if (generic_events[i].type == event->attr.type &&
            generic_events[i].config == event->attr.config)
            name = generic_events[i].name;
    if (name)
        snprintf(info->name, sizeof(info->name), "%s", name);
    else
        snprintf(info->name, sizeof(info->name), "type%u/config=%#" PRIx64 "/", event->attr.type,
                 (uint64_t)event->attr.config);
}

static void describe_ibs(struct recorded_event *event, enum ibs_unit unit, bool is_own_pmu,
                         struct raw_start raw, const struct cpu_model *cpu)
{
    const struct perf_event_attr *attr = &event->attr;
    /* The register shows what was in force, which the attribute only asked for. */
    struct ibs_settings settings = ibs_settings_of(unit, raw.size ? raw.ctl : attr->config, 0);

    if (!raw.size && is_own_pmu && (event->quirks.usual_caps & CAPS_DTLB_PAGE_SIZE))
        settings = ibs_settings_of(unit, attr->config, attr->config1);
    settings.period = event->info.period;
    if (!cpu->family)
        event->quirks = ibs_quirks_guess(raw.caps);
    event->info =
        ibs_sampler_info(&settings, &event->quirks, raw.size ? raw.caps : event->quirks.usual_caps);
    if (attr->sample_type & PERF_SAMPLE_RAW)
        ibs_use_raw_registers(&event->decoder, unit, &event->quirks);
    else
        event->info.measures = BIT(MEASURES_SAMPLES);
}

static int open_sampler(struct perf_file *file, struct recorded_event *event)
{
    const struct recording_host *host = file->reader->host;

    /* The batch may point at the sink that this replaces. */
    sample_batch_flush(&file->batch);

    int err = host->open_sampler(host->context, &event->info, &event->sink);

    event->is_open = !err;
    return err;
}

int perf_event_begin(struct perf_file *file, struct recorded_event *event, const uint8_t *record,
                     size_t size)
{
    const struct cpu_model *cpu = &file->reader->recording->cpu;
    const struct perf_event_attr *attr = &event->attr;
    struct perf_decoder *decoder = &event->decoder;
    struct raw_start raw = raw_start_of(event, record, size);
    enum ibs_unit named = unit_by_name(file, event);
    enum ibs_unit unit = named == NOT_IBS && may_be_ibs(file, attr) ? unit_by_payload(raw) : named;
    int err = perf_machine_settle(file);

    event->info = (struct sampler_info){.period = attr->freq ? 0 : attr->sample_period,
                                        .measures = BIT(MEASURES_SAMPLES)};
    event->quirks = ibs_quirks_of(cpu);
    decoder->payload =
        attr->sample_type & PERF_SAMPLE_DATA_SRC ? PAYLOAD_DATA_SOURCE : PAYLOAD_NONE;
    /* PEBS is always precise, and IBS's own PMU need not be. */
    decoder->from_ibs = unit != NOT_IBS || cpu->vendor == VENDOR_AMD ||
                        (may_be_ibs(file, attr) && !attr->precise_ip);
    if (unit == NOT_IBS)
        name_event(&event->info, event);
    else
        describe_ibs(event, unit, named != NOT_IBS, raw, cpu);
    event->info.measures |= BIT(MEASURES_THROTTLING);
    if (attr->sample_type & PERF_SAMPLE_CGROUP)
        event->info.measures |= BIT(MEASURES_CGROUPS);
    decoder->period = event->info.period ? event->info.period : 1;
    if (!event->info.period && !(attr->sample_type & PERF_SAMPLE_PERIOD))
        recording_warn(file->reader, "%s has no periods, so each sample counts as one event",
                       event->info.name);
    return err ? err : open_sampler(file, event);
}

int perf_event_widen(struct perf_file *file, struct recorded_event *event)
{
    const struct perf_decoder *decoder = &event->decoder;
    const struct cpu_model *cpu = &file->reader->recording->cpu;
    struct sampler_info *info = &event->info;

    info->measures |= BIT(MEASURES_MEMORY) | BIT(MEASURES_DTLB) | BIT(MEASURES_LOCKS);
    if (!decoder->from_ibs || (cpu->family && !event->quirks.no_line_state))
        info->measures |= BIT(MEASURES_HITM);
    if (!(event->attr.sample_type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)))
        recording_warn(file->reader, "%s has no latencies; record it with -W", info->name);
    else
        info->measures |= BIT(MEASURES_LATENCY);
    info->sees_only_loads = !decoder->from_ibs && strstr(info->name, "mem-loads");
    if (!info->sources) {
        info->sources = BIT(SOURCE_UNKNOWN) | BIT(SOURCE_L1) | BIT(SOURCE_L2) |
                        BIT(SOURCE_REMOTE_CACHE) | SOURCES_DRAM | BIT(SOURCE_MISS_BUFFER);
        info->dtlb_results = BIT(DTLB_MISS);
    }
    return open_sampler(file, event);
}
