/* Turns the sample records of one perf event into plain samples. */
#pragma once

#include "collectors/ibs/decode.h"
#include "collectors/perf/layout.h"

enum perf_payload {
    PAYLOAD_NONE,
    PAYLOAD_IBS_OP, /* raw registers */
    PAYLOAD_IBS_FETCH,
    PAYLOAD_DATA_SOURCE,
};

struct perf_decoder {
    struct sample_layout layout;
    enum perf_payload payload;
    struct ibs_quirks quirks;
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
