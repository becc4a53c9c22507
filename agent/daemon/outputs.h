/* Every output of the agent, started and stopped together. */
#pragma once

#include "agent/commands/command.h"
#include "agent/net/grpc/server.h"
#include "agent/serve/http/server.h"
#include "agent/serve/otlp/exporter.h"
#include "agent/serve/push.h"

/* One of the two pointers is set, once it has started. */
struct sender {
    struct push *push;
    struct otlp_exporter *exporter;
    struct otlp_target target;
};

struct outputs {
    struct output_context *output_context;
    struct listeners web_listeners, grpc_listeners;
    bool has_bad_socket;
    struct http_server *http;
    struct telemetry telemetry;
    struct grpc_server *grpc;
    struct sender *senders; /* one for each of the output context's destinations */
    int stop_fd;
};

/*
 * Reads the files that outputs need, and binds their sockets. It comes before the hardware, so that
 * a second agent fails without disturbing the first. These two log, and return an exit status.
 */
int outputs_prepare(struct outputs *outputs, struct output_context *output_context,
                    const struct options *options);
int outputs_start(struct outputs *outputs);
/* End the publisher first. Call it after outputs_prepare(), whatever that returned. */
void outputs_stop(struct outputs *outputs);
