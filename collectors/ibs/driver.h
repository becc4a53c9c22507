/* IBS through the AMD IBS Toolkit's character devices, /dev/cpu/N/ibs/op and fetch. */
#pragma once

#include "collectors/api/backend.h"
#include "collectors/api/platform.h"
#include "collectors/ibs/unit.h"

struct driver_backend {
    struct backend base;
    const struct platform *platform;
    struct ibs_settings settings;
    struct ibs_quirks quirks;
};

/* If the driver cannot apply one of the settings, the backend's `obstacle` says why. */
void ibs_driver_backend(struct driver_backend *backend, const struct ibs_settings *settings,
                        const struct platform *platform);

#define DRIVER_PATH_SIZE 4096

/* Returns `path`. */
const char *ibs_driver_path(char path[DRIVER_PATH_SIZE], const struct roots *roots, uint32_t cpu,
                            enum ibs_unit unit);
/* Only an online CPU has devices. */
bool ibs_driver_has_devices(const struct roots *roots, uint32_t cpu);
