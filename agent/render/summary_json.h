/* A summary as JSON. docs/recordings.md describes it. */
#pragma once

#include "agent/base/json.h"
#include "agent/render/metrics/metrics.h"

/* Takes over `object`, and adds its `samplers` and `metrics`. NULL if there is no memory. */
json_t *summary_add_json(json_t *object, const struct metrics_input *input);
