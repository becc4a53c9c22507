/* The routes that answer from the history. */
#pragma once

#include "agent/serve/http/routes.h"

enum MHD_Result serve_top(const struct http_request *request, const struct snapshot *snapshot);
enum MHD_Result serve_profile(const struct http_request *request, const struct snapshot *snapshot);
enum MHD_Result serve_summary(const struct http_request *request, const struct snapshot *snapshot);
enum MHD_Result serve_history(const struct http_request *request, const struct snapshot *snapshot);
enum MHD_Result serve_diff(const struct http_request *request, const struct snapshot *snapshot);
enum MHD_Result serve_explain(const struct http_request *request, const struct snapshot *snapshot);
enum MHD_Result serve_overview(const struct http_request *request, const struct snapshot *snapshot);
enum MHD_Result serve_timeline(const struct http_request *request, const struct snapshot *snapshot);
/* For `view` of an agent. */
enum MHD_Result serve_forwarded(const struct http_request *request);
