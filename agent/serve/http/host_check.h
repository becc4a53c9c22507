/*
 * A web page can point its own name at 127.0.0.1 (DNS rebinding), and then read what we serve
 * there through the user's browser. Only the Host header gives such a request away.
 */
#pragma once

#include <microhttpd.h>

#include "agent/serve/output_context.h"

/* False if the request came to a loopback listener under a name that is not ours. */
bool host_is_allowed(const struct output_context *output_context,
                     struct MHD_Connection *connection);
