/* What `events` shows: how events are encoded on this machine, and whether they open. */
#pragma once

#include "agent/base/json.h"
#include "collectors/api/platform.h"
#include "collectors/perf/event.h"

/* Each is NULL if there is no memory. */
json_t *survey_event(const struct event *event, const struct platform *platform);
/* A list of sources, each with its events. */
json_t *survey_machine(const struct platform *platform);
