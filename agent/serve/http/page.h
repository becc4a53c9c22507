/* The live page at /, and its files under /page/. */
#pragma once

#include "agent/serve/http/routes.h"

/* Any other path is not found. */
enum MHD_Result serve_page(const struct http_request *request);
