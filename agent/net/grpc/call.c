#include "agent/net/grpc/call.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* Input that waits for a password's verdict, and output that the peer does not read. */
#define MAX_HELD_BYTES ((size_t)64 * 1024)
#define MAX_OUTGOING_BYTES ((size_t)128 * 1024)
#define MAX_HEADER_BYTES 8192

nghttp2_nv call_header(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value),
                        NGHTTP2_NV_FLAG_NONE};
}

int64_t call_parse_timeout(const char *text)
{
    static const char units[] = "HMSmun";
    static const int64_t sizes[] = {
        3600 * NS_PER_SECOND, 60 * NS_PER_SECOND, NS_PER_SECOND, NS_PER_MS, 1000, 1};
    size_t digits = strspn(text, "0123456789");
    const char *unit = text[digits] && !text[digits + 1] ? strchr(units, text[digits]) : NULL;

    if (!digits || digits > 8 || !unit)
        return -1;

    int64_t count = strtol(text, NULL, 10), size = sizes[unit - units];

    return count > INT64_MAX / 2 / size ? INT64_MAX / 2 : count * size;
}

bool call_is_abandoned(const struct call *call)
{
    return call->is_finishing && (call->is_server || call->status != GRPC_OK);
}

void call_reset(struct call *call)
{
    call->is_finishing = true;
    nghttp2_submit_rst_stream(call->session, NGHTTP2_FLAG_NONE, call->id, NGHTTP2_CANCEL);
}

void call_refuse(struct call *call, const char *http_status)
{
    nghttp2_nv status = call_header(":status", http_status);

    call->is_finishing = call->has_responded = true;
    nghttp2_submit_response(call->session, call->id, &status, 1, NULL);
}

/* As trailers, or as the whole response if nothing has been sent. */
static int submit_status(const struct call *call)
{
    char number[8];

    snprintf(number, sizeof(number), "%d", call->status);

    nghttp2_nv headers[] = {
        call_header(":status", "200"), call_header("content-type", GRPC_CONTENT_TYPE),
        call_header("grpc-status", number), call_header("grpc-message", call->message)};
    size_t count = ARRAY_LENGTH(headers) - !*call->message;

    return call->has_responded
               ? nghttp2_submit_trailer(call->session, call->id, headers + 2, count - 2)
               : nghttp2_submit_response(call->session, call->id, headers, count, NULL);
}

static size_t read_outgoing(struct call *call, uint8_t *bytes, size_t capacity)
{
    size_t left = call->outgoing.size - call->outgoing_offset,
           size = left < capacity ? left : capacity;

    if (size)
        memcpy(bytes, call->outgoing.bytes + call->outgoing_offset, size);
    call->outgoing_offset += size;
    if (size == left)
        call->outgoing.size = call->outgoing_offset = 0;
    return size;
}

static ssize_t provide(nghttp2_session *session, int32_t id, uint8_t *bytes, size_t capacity,
                       uint32_t *flags, nghttp2_data_source *source, void *unused)
{
    struct call *call = source->ptr;
    size_t size = read_outgoing(call, bytes, capacity);

    (void)session, (void)id, (void)unused;
    if (call->feed && size < capacity)
        size += call->feed->read(call->feed, bytes + size, capacity - size);
    if (size == capacity)
        return (ssize_t)size;
    if (call->feed && call->feed->state == FEED_FAILED)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    if (call->feed && call->feed->state == FEED_ENDED && !call->is_finishing) {
        call->is_finishing = true;
        call->status = call->is_server ? GRPC_UNAVAILABLE : GRPC_OK;
        call->message = "the agent is stopping";
    }
    if (!call->is_finishing)
        return size ? (ssize_t)size : NGHTTP2_ERR_DEFERRED;
    *flags |= NGHTTP2_DATA_FLAG_EOF | (call->is_server ? NGHTTP2_DATA_FLAG_NO_END_STREAM : 0);
    return call->is_server && submit_status(call) ? NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE
                                                  : (ssize_t)size;
}

nghttp2_data_provider call_provider(struct call *call)
{
    return (nghttp2_data_provider){{.ptr = call}, provide};
}

void call_resume(struct call *call)
{
    if (call->has_responded) {
        nghttp2_session_resume_data(call->session, call->id);
        return;
    }

    nghttp2_nv headers[] = {call_header(":status", "200"),
                            call_header("content-type", GRPC_CONTENT_TYPE)};
    nghttp2_data_provider provider = call_provider(call);

    call->has_responded = true;
    if (nghttp2_submit_response(call->session, call->id, headers, ARRAY_LENGTH(headers), &provider))
        call_reset(call);
}

void call_send_frame(struct call *call, const struct frame *frame)
{
    if (call->is_finishing)
        return;
    if (frame && call->outgoing.size <= MAX_OUTGOING_BYTES) {
        buffer_add(&call->outgoing, frame->bytes, frame->size);
        if (!call->outgoing.failed) {
            call_resume(call);
            return;
        }
    }
    call_finish(call, GRPC_RESOURCE_EXHAUSTED, "too many answers are waiting to be read");
}

void call_send(struct call *call, const ProtobufCMessage *message)
{
    struct frame *frame = frame_of_message(message);

    call_send_frame(call, frame);
    frame_unref(frame);
}

void call_send_feed(struct call *call, struct feed *feed)
{
    call->feed = feed;
    call_resume(call);
}

void call_finish(struct call *call, enum grpc_status status, const char *message)
{
    if (call_is_abandoned(call))
        return;
    call->is_finishing = true;
    if (call->feed)
        call->feed->is_stopped = true;
    call->status = status;
    call->message = message;
    if (call->has_responded && (call->is_server || status == GRPC_OK))
        call_resume(call);
    else if (!call->is_server || submit_status(call))
        call_reset(call);
}

void call_take_header(struct call *call, const char *name, const char *value)
{
    static const char *const names[HEADER_COUNT] = {
        [HEADER_METHOD] = ":method",
        [HEADER_PATH] = ":path",
        [HEADER_HTTP_STATUS] = ":status",
        [HEADER_CONTENT_TYPE] = "content-type",
        [HEADER_AUTHORIZATION] = "authorization",
        [HEADER_TIMEOUT] = "grpc-timeout",
        [HEADER_ENCODING] = "grpc-encoding",
        [HEADER_STATUS] = "grpc-status",
        [HEADER_MESSAGE] = "grpc-message",
    };

    call->header_bytes += strlen(name) + strlen(value);
    if (call->header_bytes > MAX_HEADER_BYTES) {
        call_finish(call, GRPC_RESOURCE_EXHAUSTED,
                    "the headers are larger than the limit of 8 KiB");
        return;
    }
    for (unsigned i = 0; i < HEADER_COUNT; i++)
        if (!call->headers[i] && strcmp(name, names[i]) == 0)
            call->headers[i] = strdup(value);
}

static int take_frame(void *context, const uint8_t *frame, size_t size)
{
    struct call *call = context;
    const char *encoding = call->headers[HEADER_ENCODING];

    if (frame[0] == 1 && encoding && strcmp(encoding, "identity") != 0) {
        call_finish(call, GRPC_UNIMPLEMENTED, "compressed messages are not supported");
    } else if (frame[0]) {
        call_finish(call, GRPC_INTERNAL, "a message has unknown flags");
    } else {
        call->message_count++;
        call->handler->on_message(call, frame, size);
    }
    return call_is_abandoned(call) ? -ECANCELED : 0;
}

void call_take_data(struct call *call, const uint8_t *bytes, size_t size)
{
    if (call_is_abandoned(call))
        return;
    if (!call->handler) {
        buffer_add(&call->held, bytes, size);
        if (call->held.failed || call->held.size > MAX_HELD_BYTES)
            call_finish(call, GRPC_RESOURCE_EXHAUSTED,
                        "too much was sent before the call was accepted");
        return;
    }

    int err = deframer_feed(&call->incoming, bytes, size, take_frame, call);

    if (err)
        call_finish(call, GRPC_RESOURCE_EXHAUSTED, "a message is larger than the limit");
}

void call_take_end(struct call *call)
{
    call->peer_has_ended = true;
    if (!call->handler || call->is_finishing)
        return;
    if (call->incoming.partial.size)
        call_finish(call, GRPC_INTERNAL, "the last message is cut short");
    else if (call->handler->on_half_close)
        call->handler->on_half_close(call);
}

void call_accept(struct call *call, const struct call_handler *handler, void *context,
                 size_t max_message_bytes)
{
    call->handler = handler;
    call->context = context;
    call->incoming.limit = max_message_bytes;
    call_take_data(call, (const uint8_t *)call->held.bytes, call->held.size);
    buffer_free(&call->held);
    if (call->peer_has_ended)
        call_take_end(call);
}

void call_free(struct call *call)
{
    if (call->handler && call->handler->on_close)
        call->handler->on_close(call);
    if (call->feed)
        call->feed->close(call->feed);
    for (unsigned i = 0; i < HEADER_COUNT; i++)
        free(call->headers[i]);
    deframer_free(&call->incoming);
    buffer_free(&call->held);
    buffer_free(&call->outgoing);
    free(call);
}
