#include "tests/unit/memory_reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "collectors/ibs/unit.h"

static void drain(struct cpu_reader *base, const struct sample_sink *sink)
{
    ring_reader_drain(&((struct memory_reader *)base)->reader, sink);
}

void memory_reader_init(struct memory_reader *reader, uint32_t cpu, size_t ring_bytes)
{
    static const struct cpu_reader_ops ops = {.drain = drain};

    *reader = (struct memory_reader){
        .base = {&ops, &reader->info, eventfd(0, EFD_CLOEXEC), cpu},
        .pid = (uint32_t)getpid(),
        .decoder = test_op_decoder(),
        .reader = {test_ring_new(ring_bytes), &reader->decoder, cpu, .counts_losses = true}};
    reader->decoder.layout = sample_layout_of(&(struct perf_event_attr){
        .sample_type = reader->decoder.layout.sample_type | PERF_SAMPLE_TID | PERF_SAMPLE_CGROUP});
    reader->info = ibs_sampler_info(&(struct ibs_settings){IBS_OP, .period = MEMORY_READER_PERIOD},
                                    reader->decoder.raw_context, 0xbff);
    reader->info.measures |= BIT(MEASURES_CGROUPS);
}

bool memory_reader_write(struct memory_reader *reader, const struct op_record *record,
                         uint64_t cgroup_id)
{
    struct {
        struct perf_event_header header;
        uint32_t pid, tid;
        uint8_t rest[sizeof(*record) - sizeof(record->header)];
        uint64_t cgroup_id;
    } whole = {record->header, reader->pid, reader->pid, .cgroup_id = cgroup_id};

    whole.header.size = sizeof(whole);
    memcpy(whole.rest, (const uint8_t *)record + sizeof(record->header), sizeof(whole.rest));
    reader->bytes_since_wake += sizeof(whole);
    if (reader->bytes_since_wake >= reader->reader.ring.size / 2) {
        reader->bytes_since_wake = 0;
        eventfd_write(reader->base.fd, 1);
    }
    return test_ring_write(&reader->reader.ring, &whole, sizeof(whole));
}

bool memory_reader_name(struct memory_reader *reader, uint64_t cgroup_id)
{
    struct {
        struct perf_event_header header;
        uint64_t id;
        char path[32];
    } record = {{PERF_RECORD_CGROUP, 0, sizeof(record)}, cgroup_id};

    snprintf(record.path, sizeof(record.path), "/%" PRIu64 ".service", cgroup_id);
    return test_ring_write(&reader->reader.ring, &record, sizeof(record));
}

void memory_reader_free(struct memory_reader *reader)
{
    close(reader->base.fd);
    test_ring_free(&reader->reader.ring);
}
