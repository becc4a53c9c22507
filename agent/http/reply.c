#include "agent/http/reply.h"

enum MHD_Result reply_with(const struct exchange *exchange, unsigned status,
                           struct MHD_Response *response, const char *const *headers)
{
    if (!response)
        return MHD_NO;

    const struct pairs *configured = exchange->configured_headers;
    enum MHD_Result result = MHD_YES;

    for (size_t i = 0; result == MHD_YES && configured && i < configured->count; i++)
        result = MHD_add_response_header(response, configured->items[i].name,
                                         configured->items[i].value);
    if (result == MHD_YES && !MHD_get_response_header(response, "X-Content-Type-Options"))
        result = MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    for (; result == MHD_YES && headers[0]; headers += 2)
        result = MHD_add_response_header(response, headers[0], headers[1]);
    if (result == MHD_YES)
        result = MHD_queue_response(exchange->connection, status, response);
    MHD_destroy_response(response);
    return result;
}

enum MHD_Result reply_with_body(const struct exchange *exchange, unsigned status,
                                struct buffer *body, const char *const *headers)
{
    struct MHD_Response *response =
        body->failed
            ? NULL
            : MHD_create_response_from_buffer(body->size, body->bytes, MHD_RESPMEM_MUST_FREE);

    if (response)
        return reply_with(exchange, status, response, headers);
    buffer_free(body);
    return reply_with_text(exchange, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory\n");
}

enum MHD_Result reply_with_text(const struct exchange *exchange, unsigned status, const char *text)
{
    const char *name = NULL, *value = NULL;

    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        name = "Allow", value = "GET, HEAD";
    else if (status == MHD_HTTP_UNAUTHORIZED)
        name = "WWW-Authenticate", value = "Basic realm=\"ibs_exporter\"";
    return reply_with(
        exchange, status,
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT),
        HEADERS("Content-Type", "text/plain; charset=utf-8", name, value));
}
