/* The HTTP server: a thread for each listening socket. It never touches the aggregator. */
#pragma once

#include "agent/net/limits.h"
#include "agent/net/listen.h"
#include "agent/serve/output_context.h"

struct http_server;

/*
 * Takes over the listeners' sockets. A local server trusts whoever can open them, and has no TLS.
 * Returns 0 or a negative errno.
 */
int http_server_start(struct http_server **out, const struct output_context *output_context,
                      struct listeners *listeners, struct connection_limits limits, bool is_local);
/* End the publisher first, so that streams end cleanly. Takes NULL. */
void http_server_stop(struct http_server *server);
