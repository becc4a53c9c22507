#include "tests/unit/memory_reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "collectors/ibs/unit.h"

static void drain(struct tap *base, const struct sample_sink *sink)
{
    ring_reader_drain(&((struct memory_tap *)base)->reader, sink);
}

void memory_tap_init(struct memory_tap *tap, uint32_t cpu, size_t ring_bytes)
{
    static const struct tap_ops ops = {.drain = drain};

    *tap = (struct memory_tap){
        .base = {&ops, &tap->info, eventfd(0, EFD_CLOEXEC), cpu},
        .decoder = test_op_decoder(),
        .reader = {test_ring_new(ring_bytes), &tap->decoder, cpu, .counts_losses = true}};
    tap->decoder.layout = sample_layout_of(&(struct perf_event_attr){
        .sample_type = tap->decoder.layout.sample_type | PERF_SAMPLE_TID | PERF_SAMPLE_CGROUP});
    tap->info = ibs_sampler_info(&(struct ibs_settings){IBS_OP, .period = MEMORY_TAP_PERIOD},
                                 &tap->decoder.quirks, 0xbff);
    tap->info.measures |= BIT(MEASURES_CGROUPS);
}

bool memory_tap_write(struct memory_tap *tap, const struct op_record *record, uint64_t cgroup_id)
{
    struct {
        struct perf_event_header header;
        uint32_t pid, tid;
        uint8_t rest[sizeof(*record) - sizeof(record->header)];
        uint64_t cgroup_id;
    } whole = {record->header, 1, 1, .cgroup_id = cgroup_id};

    whole.header.size = sizeof(whole);
    memcpy(whole.rest, (const uint8_t *)record + sizeof(record->header), sizeof(whole.rest));
    tap->bytes_since_wake += sizeof(whole);
    if (tap->bytes_since_wake >= tap->reader.ring.size / 2) {
        tap->bytes_since_wake = 0;
        eventfd_write(tap->base.fd, 1);
    }
    return test_ring_write(&tap->reader.ring, &whole, sizeof(whole));
}

bool memory_tap_name(struct memory_tap *tap, uint64_t cgroup_id)
{
    struct {
        struct perf_event_header header;
        uint64_t id;
        char path[32];
    } record = {{PERF_RECORD_CGROUP, 0, sizeof(record)}, cgroup_id};

    snprintf(record.path, sizeof(record.path), "/%" PRIu64 ".service", cgroup_id);
    return test_ring_write(&tap->reader.ring, &record, sizeof(record));
}

void memory_tap_free(struct memory_tap *tap)
{
    close(tap->base.fd);
    test_ring_free(&tap->reader.ring);
}
