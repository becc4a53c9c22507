#include "agent/net/grpc/methods.h"
#include "descriptor/outline.pb-c.h"
#include "grpc/reflection/v1/reflection.pb-c.h"

#define REFLECTION_SERVICE "grpc.reflection.v1.ServerReflection"
#define ASKS(what) GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_##what
#define GIVES(what) GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_##what

typedef Grpc__Reflection__V1__ServerReflectionRequest Request;
typedef Grpc__Reflection__V1__ServerReflectionResponse Response;

/* A FileDescriptorSet, made at build time. */
extern const unsigned char served_schemas[];
extern const size_t served_schemas_size;

/*
 * What follows `name` and its dot in `symbol`: "" if that is all of it, NULL if it starts
 * otherwise.
 */
static const char *within(const char *symbol, const char *name)
{
    size_t length = strlen(name);

    if (strncmp(symbol, name, length) != 0 || (symbol[length] && symbol[length] != '.'))
        return NULL;
    return symbol + length + (symbol[length] == '.');
}

static bool has_member(Outline__Member *const *members, size_t count, const char *symbol)
{
    for (size_t i = 0; i < count; i++)
        if (within(symbol, members[i]->name))
            return true;
    return false;
}

static bool declares(Outline__Declaration *const *list, size_t count, const char *symbol)
{
    for (size_t i = 0; i < count; i++) {
        const Outline__Declaration *one = list[i];
        const char *rest = within(symbol, one->name);

        if (rest)
            return !*rest || has_member(one->members, one->n_members, rest) ||
                   has_member(one->nested_messages, one->n_nested_messages, rest) ||
                   has_member(one->nested_enums, one->n_nested_enums, rest);
    }
    return false;
}

static bool is_asked_for(const Outline__File *file, const Request *request)
{
    if (request->message_request_case == ASKS(FILE_BY_FILENAME))
        return strcmp(file->name, request->file_by_filename) == 0;

    const char *symbol = within(request->message_request_case == ASKS(FILE_CONTAINING_SYMBOL)
                                    ? request->file_containing_symbol
                                    : request->all_extension_numbers_of_type,
                                file->package);

    return symbol && (declares(file->messages, file->n_messages, symbol) ||
                      declares(file->enums, file->n_enums, symbol) ||
                      declares(file->services, file->n_services, symbol));
}

static ProtobufCBinaryData *find_file(struct arena *arena, const Request *request)
{
    const Outline__FileSet *set =
        message_unpack(arena, &outline__file_set__descriptor, served_schemas, served_schemas_size);

    for (size_t i = 0; set && i < set->n_files; i++) {
        const Outline__File *file = message_unpack(arena, &outline__file__descriptor,
                                                   set->files[i].data, set->files[i].len);

        if (file && is_asked_for(file, request))
            return &set->files[i];
    }
    return NULL;
}

static void send_services(struct call *call, Response *response)
{
    const char *names[] = {((const struct grpc_service *)call->context)->name, HEALTH_SERVICE,
                           REFLECTION_SERVICE};
    Grpc__Reflection__V1__ListServiceResponse list =
        GRPC__REFLECTION__V1__LIST_SERVICE_RESPONSE__INIT;
    Grpc__Reflection__V1__ServiceResponse services[ARRAY_LENGTH(names)],
        *pointers[ARRAY_LENGTH(names)];

    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        grpc__reflection__v1__service_response__init(pointers[i] = &services[i]);
        services[i].name = (char *)names[i];
    }
    list.service = pointers;
    list.n_service = ARRAY_LENGTH(names);
    response->message_response_case = GIVES(LIST_SERVICES_RESPONSE);
    response->list_services_response = &list;
    call_send(call, &response->base);
    response->list_services_response = NULL;
}

static void answer(struct call *call, struct arena *arena, Request *request)
{
    Response response = GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__INIT;
    Grpc__Reflection__V1__FileDescriptorResponse files =
        GRPC__REFLECTION__V1__FILE_DESCRIPTOR_RESPONSE__INIT;
    Grpc__Reflection__V1__ExtensionNumberResponse extensions =
        GRPC__REFLECTION__V1__EXTENSION_NUMBER_RESPONSE__INIT;
    Grpc__Reflection__V1__ErrorResponse error = GRPC__REFLECTION__V1__ERROR_RESPONSE__INIT;
    bool asks_extensions = request->message_request_case == ASKS(ALL_EXTENSION_NUMBERS_OF_TYPE);

    response.valid_host = request->host;
    response.original_request = request;
    if (request->message_request_case == ASKS(LIST_SERVICES)) {
        send_services(call, &response);
        return;
    }
    if (asks_extensions || request->message_request_case == ASKS(FILE_BY_FILENAME) ||
        request->message_request_case == ASKS(FILE_CONTAINING_SYMBOL))
        files.file_descriptor_proto = find_file(arena, request);

    if (!files.file_descriptor_proto) {
        error.error_code = GRPC_NOT_FOUND;
        error.error_message = "not found";
        response.message_response_case = GIVES(ERROR_RESPONSE);
        response.error_response = &error;
    } else if (asks_extensions) {
        extensions.base_type_name = request->all_extension_numbers_of_type;
        response.message_response_case = GIVES(ALL_EXTENSION_NUMBERS_RESPONSE);
        response.all_extension_numbers_response = &extensions;
    } else {
        files.n_file_descriptor_proto = 1;
        response.message_response_case = GIVES(FILE_DESCRIPTOR_RESPONSE);
        response.file_descriptor_response = &files;
    }
    call_send(call, &response.base);
}

static void on_request(struct call *call, const uint8_t *frame, size_t size)
{
    struct arena arena = {0};
    Request *request = method_unpack(
        call, &arena, &grpc__reflection__v1__server_reflection_request__descriptor, frame, size);

    if (request)
        answer(call, &arena, request);
    arena_free(&arena);
}

#define METHOD(service)                                                                            \
    {                                                                                              \
        .path = "/" service "/ServerReflectionInfo",                                               \
        .handler = {.on_message = on_request, .on_half_close = method_finish},                     \
        .max_message_bytes = GRPC_MAX_REQUEST_BYTES,                                               \
    }

const struct grpc_method reflection_method = METHOD(REFLECTION_SERVICE);
const struct grpc_method reflection_alpha_method =
    METHOD("grpc.reflection.v1alpha.ServerReflection");
