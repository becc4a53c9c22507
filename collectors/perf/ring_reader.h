/* Empties one CPU's ring into a sink. It makes no system call and allocates nothing. */
#pragma once

#include "collectors/perf/decode.h"
#include "collectors/perf/ring.h"

struct ring_reader {
    struct ring ring;
    const struct perf_decoder *decoder;
    uint32_t cpu;
    /* Clear if losses come from read(), which reports the same ones sooner. */
    bool counts_losses;
    bool was_full;               /* at the last drain */
    uint64_t throttled_since_ns; /* on perf's clock; 0 if not throttled */
};

/* Returns true if the ring held a sample, even a malformed one. */
bool ring_reader_drain(struct ring_reader *reader, const struct sample_sink *sink);
