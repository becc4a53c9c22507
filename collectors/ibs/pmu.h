/* IBS through perf_event. */
#pragma once

#include "collectors/ibs/unit.h"
#include "collectors/perf/backend.h"

/* If this machine lacks the unit or one of the settings, the source's `obstacle` says why. */
void ibs_pmu_source(struct perf_source *source, const struct ibs_settings *settings,
                    const struct platform *platform);
