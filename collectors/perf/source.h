/* A sampling perf event as a source of taps. */
#pragma once

#include "collectors/perf/reader.h"
#include "collectors/platform.h"
#include "collectors/tap.h"

struct perf_source {
    struct source base;
    const struct platform *platform;
    struct perf_request request;
    struct perf_decoder decoder;
    const struct exec_sink *execs; /* may be NULL */
};

/* The size of ring that suits a sampler of this period. */
size_t perf_ring_bytes(uint64_t period);

/* `request` needs only what is particular to the event. `platform` must outlive the source. */
void perf_source_init(struct perf_source *source, const struct sampler_info *info,
                      const struct perf_request *request, size_t ring_bytes,
                      const struct platform *platform);
