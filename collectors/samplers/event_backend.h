/* Ordinary perf events as samplers, for machines without IBS. */
#pragma once

#include "collectors/perf/backend.h"

/* `text` is as in perf. If it cannot be sampled here, the backend's obstacle says why. */
void event_backend(struct perf_backend *backend, const char *text, const struct platform *platform);
