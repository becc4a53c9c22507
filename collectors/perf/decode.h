/* Turns the sample records of one perf event into plain samples. */
#pragma once

#include "collectors/api/sample.h"
#include "collectors/perf/layout.h"

enum perf_payload {
    PAYLOAD_NONE,
    PAYLOAD_RAW,
    PAYLOAD_DATA_SOURCE,
};

struct perf_decoder {
    struct sample_layout layout;
    enum perf_payload payload;
    /* For PAYLOAD_RAW, whose meaning only the PMU's own collector knows. False if it is malformed.
     */
    bool (*decode_raw)(const struct sample_fields *fields, const void *context,
                       struct sample *sample);
    const void *raw_context;
    bool from_ibs;       /* for PAYLOAD_DATA_SOURCE */
    bool needs_exact_ip; /* without that flag, address and mode are the interrupt's, not the op's */
    uint64_t period;     /* for samples that carry none */
};

/*
 * Decodes a PERF_RECORD_SAMPLE, header included. `cpu` serves if the record names none. Returns
 * false if it is malformed; `sample->cpu` is then the best guess at where it came from.
 */
bool perf_decode_sample(const struct perf_decoder *decoder, const uint8_t *record, size_t size,
                        uint32_t cpu, struct sample *sample);
