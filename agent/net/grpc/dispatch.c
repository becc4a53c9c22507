#include "agent/net/grpc/dispatch.h"

static bool is_grpc(const char *content_type)
{
    size_t length = strlen(GRPC_CONTENT_TYPE);

    return content_type && strncmp(content_type, GRPC_CONTENT_TYPE, length) == 0 &&
           (!content_type[length] || content_type[length] == ';' ||
            strncmp(content_type + length, "+proto", 6) == 0);
}

static const struct grpc_method *find_method(const struct grpc_service *service, const char *path)
{
    const struct grpc_method *const methods[] = {service->method, &health_check_method,
                                                 &health_watch_method, &reflection_method,
                                                 &reflection_alpha_method};

    for (size_t i = 0; path && i < ARRAY_LENGTH(methods); i++)
        if (strcmp(path, methods[i]->path) == 0)
            return methods[i];
    return NULL;
}

static bool check_headers(struct call *call, int64_t now_ns)
{
    const char *method = call->headers[HEADER_METHOD], *timeout = call->headers[HEADER_TIMEOUT];

    if (!method || strcmp(method, "POST") != 0)
        call_refuse(call, "405");
    else if (!is_grpc(call->headers[HEADER_CONTENT_TYPE]))
        call_refuse(call, "415");
    else if (timeout && call_parse_timeout(timeout) < 0)
        call_finish(call, GRPC_INTERNAL, "grpc-timeout is malformed");
    else if (timeout && !call->deadline_ns)
        call->deadline_ns = now_ns + call_parse_timeout(timeout);
    return !call->is_finishing;
}

void grpc_dispatch(struct call *call, const struct grpc_service *service, struct auth *auth,
                   int64_t now_ns)
{
    const struct grpc_method *method = find_method(service, call->headers[HEADER_PATH]);

    call->is_dispatched = true;
    if (!check_headers(call, now_ns))
        return;

    enum admission admission = method && method->is_probe
                                   ? ADMITTED
                                   : auth_admit(auth, call->headers[HEADER_AUTHORIZATION]);

    if (admission == REFUSED)
        call_finish(call, GRPC_UNAUTHENTICATED,
                    "send a user and password in the authorization header, as Basic");
    else if (admission == OVERLOADED)
        call_finish(call, GRPC_RESOURCE_EXHAUSTED, "too many passwords are waiting to be checked");
    else if (admission == ADMITTED && !method)
        call_finish(call, GRPC_UNIMPLEMENTED, "no such method");
    else if (admission == ADMITTED)
        call_accept(call, &method->handler, (void *)service, method->max_message_bytes);
}
