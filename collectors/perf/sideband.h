/* The records that name cgroups, threads and code. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "collectors/api/sideband.h"

/* `record` includes its header, and the sideband record points into it. False for any other record.
 */
bool perf_decode_sideband(const uint8_t *record, size_t size, struct sideband *sideband);
/* The same for an entry of a file's table of build ids, whose header has no reliable type. */
bool perf_decode_build_id(const uint8_t *record, size_t size, struct sideband *sideband);
