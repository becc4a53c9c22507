/* The description of a host, in both directions. */
#pragma once

#include "agent/base/arena.h"
#include "agent/model/summary.h"
#include "ibs/v1/telemetry.pb-c.h"

/* Fills in its name, its CPU, its nodes and `replay`. `topology` may be NULL. */
void host_encode(struct arena *arena, Ibs__V1__Host *message, const struct host_info *host,
                 const struct topology *topology);

/* Makes the empty summary of that host. Returns 0, -ENOMEM or -EBADMSG. Free it either way. */
int host_decode(struct summary *summary, const Ibs__V1__Host *message);
