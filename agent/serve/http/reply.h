/* Queues a response on a connection. */
#pragma once

#include <microhttpd.h>

#include "agent/base/buffer.h"
#include "config/config.h"

/* A request that waits for its response. */
struct exchange {
    struct MHD_Connection *connection;
    const struct pairs *configured_headers; /* may be NULL */
};

/*
 * `headers` is names and values in turn, up to a NULL name. Each takes over its response or body.
 */
enum MHD_Result reply_with(const struct exchange *exchange, unsigned status,
                           struct MHD_Response *response, const char *const *headers);
enum MHD_Result reply_with_body(const struct exchange *exchange, unsigned status,
                                struct buffer *body, const char *const *headers);
/* The same, but the caller queues it, perhaps many times, and destroys it. NULL without memory. */
struct MHD_Response *reply_prepare(const struct exchange *exchange, struct buffer *body,
                                   const char *const *headers);
/* `text` must be static. */
enum MHD_Result reply_with_text(const struct exchange *exchange, unsigned status, const char *text);

#define HEADERS(...) ((const char *const[]){__VA_ARGS__, NULL})
