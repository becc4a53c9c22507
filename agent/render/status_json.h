/* The parts of /v1/status. Each is NULL if there is no memory. */
#pragma once

#include "agent/base/json.h"
#include "agent/model/snapshot.h"

json_t *status_json_collector(const char *backend, const struct health *health);
/* An object with a member for each collector. */
json_t *status_json_collectors(const struct status *status);
json_t *status_json_samplers(const struct snapshot *snapshot);
json_t *status_json_host(const struct summary *summary, const struct pairs *constant);
