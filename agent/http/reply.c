#include "agent/http/reply.h"

enum MHD_Result reply_with(struct MHD_Connection *connection, unsigned status,
                           struct MHD_Response *response, const char *const *headers)
{
    if (!response)
        return MHD_NO;

    enum MHD_Result result = MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");

    for (; result == MHD_YES && headers[0]; headers += 2)
        result = MHD_add_response_header(response, headers[0], headers[1]);
    if (result == MHD_YES)
        result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

enum MHD_Result reply_with_body(struct MHD_Connection *connection, unsigned status,
                                struct buffer *body, const char *const *headers)
{
    struct MHD_Response *response =
        body->failed
            ? NULL
            : MHD_create_response_from_buffer(body->size, body->bytes, MHD_RESPMEM_MUST_FREE);

    if (response)
        return reply_with(connection, status, response, headers);
    buffer_free(body);
    return reply_with_text(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory\n");
}

enum MHD_Result reply_with_text(struct MHD_Connection *connection, unsigned status,
                                const char *text)
{
    return reply_with(
        connection, status,
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT),
        HEADERS("Content-Type", "text/plain; charset=utf-8",
                status == MHD_HTTP_METHOD_NOT_ALLOWED ? "Allow" : NULL, "GET, HEAD"));
}
