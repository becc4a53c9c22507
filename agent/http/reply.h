/* Queues a response on a connection. */
#pragma once

#include <microhttpd.h>

#include "agent/base/buffer.h"

/*
 * `headers` is names and values in turn, up to a NULL name. Each takes over its response or body.
 */
enum MHD_Result reply_with(struct MHD_Connection *connection, unsigned status,
                           struct MHD_Response *response, const char *const *headers);
enum MHD_Result reply_with_body(struct MHD_Connection *connection, unsigned status,
                                struct buffer *body, const char *const *headers);
/* `text` must be static. */
enum MHD_Result reply_with_text(struct MHD_Connection *connection, unsigned status,
                                const char *text);

#define HEADERS(...) ((const char *const[]){__VA_ARGS__, NULL})
