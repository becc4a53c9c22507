#include "agent/serve/http/reply.h"

/* Returns the response, or destroys it and returns NULL. Takes NULL. */
static struct MHD_Response *add_headers(const struct exchange *exchange,
                                        struct MHD_Response *response, const char *const *headers)
{
    if (!response)
        return NULL;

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
        return response;
    MHD_destroy_response(response);
    return NULL;
}

static enum MHD_Result queue(const struct exchange *exchange, unsigned status,
                             struct MHD_Response *response)
{
    enum MHD_Result result = MHD_queue_response(exchange->connection, status, response);

    MHD_destroy_response(response);
    return result;
}

enum MHD_Result reply_with(const struct exchange *exchange, unsigned status,
                           struct MHD_Response *response, const char *const *headers)
{
    return add_headers(exchange, response, headers) ? queue(exchange, status, response) : MHD_NO;
}

struct MHD_Response *reply_prepare(const struct exchange *exchange, struct buffer *body,
                                   const char *const *headers)
{
    struct MHD_Response *response =
        body->failed
            ? NULL
            : MHD_create_response_from_buffer(body->size, body->bytes, MHD_RESPMEM_MUST_FREE);

    if (!response)
        buffer_free(body);
    *body = (struct buffer){0};
    return add_headers(exchange, response, headers);
}

enum MHD_Result reply_with_body(const struct exchange *exchange, unsigned status,
                                struct buffer *body, const char *const *headers)
{
    struct MHD_Response *response = reply_prepare(exchange, body, headers);

    return response ? queue(exchange, status, response)
                    : reply_with_text(exchange, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory\n");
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
