/* Where the fields of a PERF_RECORD_SAMPLE lie. Worked out once for each event. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "collectors/base/bytes.h"

#define RECORD_HEADER_SIZE sizeof(struct perf_event_header)
/* From Linux 6.0, which is newer than some kernel headers that we build with. */
#define READ_FORMAT_LOST (UINT64_C(1) << 4)

/*
 * A sample is three runs of fixed-size fields, with variable-size fields between them. Each
 * offset counts from the start of its run, and means something only if the field was requested.
 */
struct sample_layout {
    uint64_t sample_type;
    uint8_t id_at; /* 0 if there is no id */
    uint8_t ip_at, tid_at, time_at, address_at, cpu_at, period_at, head_size;
    uint8_t data_source_at, middle_size; /* the weight comes first */
    uint8_t cgroup_at, tail_size;        /* the physical address comes first */

    uint8_t read_size;        /* without the members of a group */
    uint8_t read_member_size; /* 0 unless it is a group */
    uint8_t branch_index_size;
    uint8_t branch_size;
    uint8_t user_register_count;
    uint8_t interrupt_register_count;
};

/* The later runs of one record, each known to lie within it, and its raw payload. */
struct sample_fields {
    const uint8_t *middle;
    const uint8_t *tail;
    const uint8_t *raw;
    size_t raw_size;           /* 0 if there is none */
    const uint8_t *call_chain; /* NULL if there is none */
};

static inline size_t record_size(const uint8_t *record)
{
    return load_u16(record + offsetof(struct perf_event_header, size));
}

struct sample_layout sample_layout_of(const struct perf_event_attr *attr);

/* `record` includes its header. False if it is too short for what it claims to hold. */
bool sample_layout_locate(const struct sample_layout *layout, const uint8_t *record, size_t size,
                          struct sample_fields *fields);
