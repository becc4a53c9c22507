/* The sections of a perf.data file that say where and how it was recorded. */
#include <errno.h>
#include <stdlib.h>

#include "collectors/perf/sideband.h"
#include "collectors/recording/perf_file.h"

static void take_build_ids(struct perf_file *file, struct unpack *from)
{
    const struct recording_host *host = file->reader->host;
    struct sideband sideband;

    while (host->sideband && from->left >= RECORD_HEADER_SIZE) {
        size_t size = record_size(from->at);
        const uint8_t *entry = unpack_bytes(from, size);

        if (!entry || !perf_decode_build_id(entry, size, &sideband))
            break;
        host->sideband(host->context, &sideband);
    }
}

static void take_host_name(struct perf_file *file, struct unpack *from)
{
    snprintf(file->reader->recording->host_name, RECORDING_TEXT_SIZE, "%s", unpack_string(from));
}

/* On x86, "vendor,family,model,stepping" in decimal. */
static void take_cpu_id(struct perf_file *file, struct unpack *from)
{
    struct cpu_model *cpu = &file->reader->recording->cpu;
    char text[64], *rest = text;

    snprintf(text, sizeof(text), "%s", unpack_string(from));
    if (!text[0])
        return;
    cpu->vendor = cpu_vendor_parse(strsep(&rest, ",-"));
    if (cpu->vendor == VENDOR_OTHER || !rest)
        return;
    cpu->family = (uint32_t)strtoul(strsep(&rest, ","), NULL, 10);
    cpu->model = rest ? (uint32_t)strtoul(rest, NULL, 10) : 0;
}

static void take_event_names(struct perf_file *file, struct unpack *from)
{
    uint32_t count = unpack_u32(from), attr_size = unpack_u32(from);

    for (uint32_t i = 0; i < count && i < file->events.count && !from->overrun; i++) {
        unpack_bytes(from, attr_size);

        uint64_t id_count = unpack_u32(from);
        const char *name = unpack_string(from);
        const uint8_t *ids = unpack_bytes(from, 8 * id_count);
        struct event_id *id =
            ids && id_count ? perf_events_find(&file->events, load_u64(ids)) : NULL;

        snprintf((id ? id->event : file->events.list[i])->name, SAMPLER_NAME_SIZE, "%s", name);
    }
}

static void take_pmu_names(struct perf_file *file, struct unpack *from)
{
    for (uint32_t count = unpack_u32(from); count && !from->overrun; count--) {
        uint32_t type = unpack_u32(from);
        const char *name = unpack_string(from);

        file->names_pmus = true;
        for (unsigned unit = 0; unit < IBS_UNIT_COUNT; unit++)
            if (strcmp(name, ibs_unit_name(unit)) == 0)
                file->ibs_types[unit] = type;
    }
}

static const struct feature {
    uint64_t number;
    void (*take)(struct perf_file *file, struct unpack *from); /* NULL keeps it as a `part` */
    enum machine_part part;
} features[] = {
    {2, .take = take_build_ids}, {3, .take = take_host_name},    {7, .part = PART_CPU_COUNT},
    {9, .take = take_cpu_id},    {12, .take = take_event_names}, {13, .part = PART_SOCKETS},
    {14, .part = PART_NODES},    {16, .take = take_pmu_names},   {22, .part = PART_MEMORY},
};

static const struct feature *find_feature(uint64_t number)
{
    for (size_t i = 0; i < ARRAY_LENGTH(features); i++)
        if (features[i].number == number)
            return &features[i];
    return NULL;
}

bool perf_feature_is_wanted(uint64_t feature)
{
    return find_feature(feature) != NULL;
}

int perf_feature_take(struct perf_file *file, uint64_t feature, const uint8_t *bytes, size_t size)
{
    const struct feature *known = find_feature(feature);

    /* What comes after the first sample is too late to describe it. */
    if (!known || !size || file->has_topology)
        return 0;
    if (known->take) {
        known->take(file, &(struct unpack){.at = bytes, .left = size});
        return 0;
    }

    uint8_t *copy = realloc(file->machine[known->part].bytes, size);

    if (!copy)
        return -ENOMEM;
    file->machine[known->part].bytes = memcpy(copy, bytes, size);
    file->machine[known->part].size = size;
    return 0;
}
