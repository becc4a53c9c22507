/* The methods that a gRPC server can have. */
#pragma once

#include "agent/base/message.h"
#include "agent/net/grpc/call.h"

struct grpc_method {
    const char *path;
    struct call_handler handler;
    size_t max_message_bytes;
    bool is_probe; /* needs no password */
};

/* The one service that a server has beside health and reflection. It is each call's context. */
struct grpc_service {
    const char *name;
    const struct grpc_method *method;
    void *context;
    bool (*is_healthy)(void *context); /* NULL if it always is */
};

#define HEALTH_SERVICE "grpc.health.v1.Health"
#define TELEMETRY_SERVICE "ibs.v1.TelemetryService"
#define COLLECTOR_SERVICE "ibs.v1.CollectorService"
#define WATCH_PATH "/" TELEMETRY_SERVICE "/Watch"
#define PUBLISH_PATH "/" COLLECTOR_SERVICE "/Publish"

extern const struct grpc_method health_check_method, health_watch_method;
extern const struct grpc_method reflection_method, reflection_alpha_method;

/* NULL, with the call finished, if the frame holds no such message. */
void *method_unpack(struct call *call, struct arena *arena, const ProtobufCMessageDescriptor *type,
                    const uint8_t *frame, size_t size);
/* The same for a method that takes exactly one, whose `on_half_close` is the next. */
void *method_unpack_only(struct call *call, struct arena *arena,
                         const ProtobufCMessageDescriptor *type, const uint8_t *frame, size_t size);
void method_require_request(struct call *call);
/* The `on_half_close` of a method that takes any number. */
void method_finish(struct call *call);
