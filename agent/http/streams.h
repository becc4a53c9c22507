/* GET /v1/stream: the stream in gRPC-Web frames over HTTP/1.1. */
#pragma once

#include <microhttpd.h>

#include "agent/core/outlook.h"

struct http_streams;

/* Starts the thread that wakes waiting streams. Returns 0 or a negative errno. */
int http_streams_start(struct http_streams **out, struct outlook *outlook, unsigned limit);
enum MHD_Result http_streams_serve(struct http_streams *streams, struct MHD_Connection *connection);

/*
 * Call it once the board has ended, and before the daemons stop: they abort the process if a
 * connection is suspended. Gives the clients a moment to read the last window.
 */
void http_streams_finish(struct http_streams *streams);
/* After the daemons have stopped. Both take NULL. */
void http_streams_free(struct http_streams *streams);
