/* One call on a connection of its own, from dialling to the end. It blocks its thread. */
#pragma once

#include "agent/net/grpc/connection.h"

struct client_plan {
    const struct url *url;
    const struct client_tls *tls;
    const struct headers *headers;
    const char *path;
    int64_t quiet_limit_ns;
    int64_t answer_limit_ns; /* for the first message */

    int stop_fd; /* once it is readable, the call has `farewell_ns` left */
    int64_t farewell_ns;
    int news_fd; /* an eventfd that means "the feed has more", or -1 */

    void (*on_start)(struct call *call);
    void (*on_message)(struct call *call, const uint8_t *frame, size_t size);
    void *context; /* becomes the call's */
};

struct client_result {
    bool is_refused; /* by a certificate, a password or a wrong address, and it would be again */
    char failure[256];
};

struct client_result client_run(const struct client_plan *plan);
