/* ibs.v1.TelemetryService, on `grpc.listen`. */
#pragma once

#include "agent/net/grpc/methods.h"
#include "agent/serve/output.h"

extern const struct output grpc_output;

/* The service's context. */
struct telemetry {
    const struct output_context *context;
    unsigned stream_limit;
};

extern const struct grpc_method telemetry_watch_method;
