#include "agent/net/grpc/methods.h"
#include "grpc/health/v1/health.pb-c.h"

#define STATUS(name) GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__##name

static void send_status(struct call *call,
                        Grpc__Health__V1__HealthCheckResponse__ServingStatus status)
{
    Grpc__Health__V1__HealthCheckResponse response = GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__INIT;

    response.status = status;
    call_send(call, &response.base);
}

/* A malformed request finishes the call, and what is sent after that goes nowhere. */
static bool asks_about_us(struct call *call, const uint8_t *frame, size_t size)
{
    const struct grpc_service *service = call->context;
    struct arena arena = {0};
    const Grpc__Health__V1__HealthCheckRequest *request = method_unpack_only(
        call, &arena, &grpc__health__v1__health_check_request__descriptor, frame, size);
    bool is_ours = request && (!*request->service || strcmp(request->service, service->name) == 0 ||
                               strcmp(request->service, HEALTH_SERVICE) == 0);

    arena_free(&arena);
    return is_ours;
}

static void on_check(struct call *call, const uint8_t *frame, size_t size)
{
    const struct grpc_service *service = call->context;

    if (!asks_about_us(call, frame, size)) {
        call_finish(call, GRPC_NOT_FOUND, "no such service");
        return;
    }
    send_status(call, service->is_healthy && !service->is_healthy(service->context)
                          ? STATUS(NOT_SERVING)
                          : STATUS(SERVING));
    call_finish(call, GRPC_OK, "");
}

static void on_watch(struct call *call, const uint8_t *frame, size_t size)
{
    call->state = asks_about_us(call, frame, size) ? call : NULL;
    send_status(call, call->state ? STATUS(SERVING) : STATUS(SERVICE_UNKNOWN));
}

static void on_stop(struct call *call)
{
    if (call->state)
        send_status(call, STATUS(NOT_SERVING));
}

const struct grpc_method health_check_method = {
    .path = "/" HEALTH_SERVICE "/Check",
    .handler = {.on_message = on_check, .on_half_close = method_require_request},
    .max_message_bytes = GRPC_MAX_REQUEST_BYTES,
    .is_probe = true,
};

const struct grpc_method health_watch_method = {
    .path = "/" HEALTH_SERVICE "/Watch",
    .handler = {.on_message = on_watch,
                .on_half_close = method_require_request,
                .on_stop = on_stop},
    .max_message_bytes = GRPC_MAX_REQUEST_BYTES,
    .is_probe = true,
};
