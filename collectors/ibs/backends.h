/* The two ways to reach an IBS unit: perf_event, and the Toolkit's driver. */
#pragma once

#include "collectors/ibs/driver.h"
#include "collectors/perf/backend.h"

/* It must not move once it is set up. */
struct ibs_backends {
    struct perf_backend perf;
    struct driver_backend driver;
};

/* If this machine lacks the unit or one of the settings, each backend's `obstacle` says why. */
void ibs_backends_init(struct ibs_backends *backends, const struct ibs_settings *settings,
                       const struct platform *platform);
