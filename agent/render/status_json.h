/* The body of /v1/status. */
#pragma once

#include "agent/base/json.h"
#include "agent/serve/output_context.h"

/* NULL if there is no memory. */
json_t *status_json(struct output_context *output_context, const struct config *config,
                    const struct snapshot *snapshot);

/* An object with a member for each collector. */
json_t *status_json_collector(const struct collector_status *status);
json_t *status_json_collectors(const struct status *status);
