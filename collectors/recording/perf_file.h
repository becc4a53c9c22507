/* The state of one perf.data file, shared by the parts that read it. */
#pragma once

#include "collectors/ibs/unit.h"
#include "collectors/recording/perf_events.h"
#include "collectors/recording/reader.h"
#include "collectors/recording/unpack.h"

#define PERF_MAX_FEATURE_BYTES ((size_t)16 * 1024 * 1024)

/* The sections that describe the machine. They come in any order, and are used together. */
enum machine_part {
    PART_CPU_COUNT,
    PART_SOCKETS,
    PART_NODES,
    PART_MEMORY,
    PART_COUNT
};

struct perf_file {
    struct recording_reader *reader;
    struct perf_events events;

    struct {
        uint8_t *bytes;
        size_t size;
    } machine[PART_COUNT];
    bool has_topology; /* the host has been given it */
    bool names_pmus;
    int64_t ibs_types[IBS_UNIT_COUNT]; /* -1 if there is none */

    struct sample_batch batch;
    uint64_t stray_samples; /* of no known event */
    uint64_t trace_bytes;   /* in AUX records */
    bool has_ring_losses;
    bool has_loss_summary;
};

/* Each of these returns 0 or a negative errno. */

/* perf_features.c */
bool perf_feature_is_wanted(uint64_t feature);
int perf_feature_take(struct perf_file *file, uint64_t feature, const uint8_t *bytes, size_t size);

/* perf_machine.c: builds the topology from the parts, and gives it to the host. */
int perf_machine_settle(struct perf_file *file);

/* perf_identify.c: works out what an event is, from its first sample if `record` is not NULL. */
int perf_event_begin(struct perf_file *file, struct recorded_event *event, const uint8_t *record,
                     size_t size);
/* To be called at the first memory op of an event without raw registers. */
int perf_event_widen(struct perf_file *file, struct recorded_event *event);

/* perf_records.c: `record` includes its header. */
int perf_record_take(struct perf_file *file, const uint8_t *record, size_t size);
/* After a sample has been taken: takes those like it within `size` bytes, and gives their size. */
size_t perf_records_take_alike(struct perf_file *file, const uint8_t *first, size_t size);

/* perf_losses.c: for LOST, LOST_SAMPLES, THROTTLE and UNTHROTTLE. */
int perf_notice_take(struct perf_file *file, const uint8_t *record, size_t size);
int perf_notices_finish(struct perf_file *file);
