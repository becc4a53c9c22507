/* A sampling perf event as a source of taps. */
#pragma once

#include "collectors/perf/decode.h"
#include "collectors/platform.h"
#include "collectors/tap.h"

struct perf_source {
    struct source base;
    const struct platform *platform;
    struct perf_request request;
    struct perf_decoder decoder;
};

/* `request` needs only what is particular to the event. `platform` must outlive the source. */
void perf_source_init(struct perf_source *source, const struct sampler_info *info,
                      const struct perf_request *request, const struct platform *platform);
