/* IBS through perf_event. */
#pragma once

#include "collectors/ibs/unit.h"
#include "collectors/perf/backend.h"

/* If this machine lacks the unit or one of the settings, the backend's `obstacle` says why. */
void ibs_perf_backend(struct perf_backend *backend, const struct ibs_settings *settings,
                      const struct platform *platform);
