/* Placement facts, in both directions. */
#pragma once

#include "agent/base/arena.h"
#include "collectors/api/placement.h"
#include "ibs/v1/telemetry.pb-c.h"

/* NULL for NULL. Check `arena->failed`. */
Ibs__V1__Placement *placement_encode(struct arena *arena, const struct placement *placement);
/* Returns 0, -ENOMEM or -EBADMSG. Release `*out` either way. */
int placement_decode(struct placement **out, const Ibs__V1__Placement *from);
