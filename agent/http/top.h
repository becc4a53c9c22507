/* /v1/top and /v1/profile. */
#pragma once

#include "agent/http/routes.h"

enum MHD_Result serve_top(const struct http_request *request, const struct snapshot *snapshot);
enum MHD_Result serve_profile(const struct http_request *request, const struct snapshot *snapshot);
