/* Ordinary perf events as samplers, for machines without IBS. */
#pragma once

#include "collectors/perf/backend.h"

/* `text` is as in perf. If it cannot be sampled here, the source's obstacle says why. */
void event_source(struct perf_source *source, const char *text, const struct platform *platform);
