/* /v1/top and /v1/profile. */
#pragma once

#include "agent/serve/http/routes.h"

#define RANKING_PARAMETERS                                                                         \
    "by", "start", "end", "cgroup", "group", "pid", "cpu_node", "sampler", "limit"

enum MHD_Result serve_top(const struct http_request *request, const struct snapshot *snapshot);
enum MHD_Result serve_profile(const struct http_request *request, const struct snapshot *snapshot);
