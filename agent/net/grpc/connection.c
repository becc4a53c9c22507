#include "agent/net/grpc/connection.h"

#include <poll.h>
#include <stdlib.h>

#define MAX_CALLS 256
#define PING_PATIENCE_NS (20 * NS_PER_SECOND)
/* After its deadline, the time that a call has to send its status. Flow control may forbid it. */
#define DEADLINE_GRACE_NS NS_PER_SECOND
/* One TLS record, and few enough of them that one peer cannot hold up the others. */
#define READ_BYTES 16384
#define READS_PER_TURN 4

static struct call *call_of(nghttp2_session *session, int32_t id)
{
    return nghttp2_session_get_stream_user_data(session, id);
}

static struct call *add_call(struct connection *connection, int32_t id)
{
    struct call *call = calloc(1, sizeof(*call));

    if (call) {
        call->session = connection->session;
        call->id = id;
        call->is_server = connection->on_request != NULL;
        call->has_responded = !call->is_server;
        LIST_INSERT_HEAD(&connection->calls, call, link);
    }
    return call;
}

static void remove_call(struct call *call)
{
    LIST_REMOVE(call, link);
    call_free(call);
}

static ssize_t on_send(nghttp2_session *session, const uint8_t *bytes, size_t size, int flags,
                       void *context)
{
    ssize_t sent = link_write(&((struct connection *)context)->link, bytes, size);

    (void)session, (void)flags;
    if (sent < 0)
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    return sent ? sent : NGHTTP2_ERR_WOULDBLOCK;
}

static bool is_request(const nghttp2_frame *frame)
{
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    if (!is_request(frame))
        return 0;

    struct call *call = add_call(context, frame->hd.stream_id);

    nghttp2_session_set_stream_user_data(session, frame->hd.stream_id, call);
    return call ? 0 : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                     void *context)
{
    struct call *call = call_of(session, frame->hd.stream_id);

    (void)name_size, (void)value_size, (void)flags, (void)context;
    if (call)
        call_take_header(call, (const char *)name, (const char *)value);
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *bytes,
                   size_t size, void *context)
{
    (void)flags, (void)context;
    if (call_of(session, id))
        call_take_data(call_of(session, id), bytes, size);
    return 0;
}

static bool ends_stream(const nghttp2_frame *frame)
{
    return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
           (frame->hd.flags & NGHTTP2_FLAG_END_STREAM);
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct connection *connection = context;
    struct call *call = call_of(session, frame->hd.stream_id);

    if (call && is_request(frame) && !call->is_finishing)
        connection->on_request(connection, call);
    if (call && ends_stream(frame))
        call_take_end(call);
    return 0;
}

/* A client that is still sending when it gets its status is told to stop. */
static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    const struct call *call = call_of(session, frame->hd.stream_id);

    (void)context;
    if (call && call->is_server && ends_stream(frame) && !call->peer_has_ended)
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, call->id, NGHTTP2_NO_ERROR);
    return 0;
}

static int on_stream_close(nghttp2_session *session, int32_t id, uint32_t error, void *context)
{
    (void)error, (void)context;
    if (call_of(session, id))
        remove_call(call_of(session, id));
    return 0;
}

bool connection_start(struct connection *connection, int64_t now_ns)
{
    const nghttp2_settings_entry settings[] = {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MAX_CALLS},
                                               {NGHTTP2_SETTINGS_ENABLE_PUSH, 0}};
    bool is_server = connection->on_request != NULL;
    nghttp2_session_callbacks *callbacks;

    connection->heard_ns = now_ns;
    if (nghttp2_session_callbacks_new(&callbacks))
        return link_fail(&connection->link, "out of memory");
    nghttp2_session_callbacks_set_send_callback(callbacks, on_send);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);

    nghttp2_session *session = NULL;
    int err = (is_server ? nghttp2_session_server_new
                         : nghttp2_session_client_new)(&session, callbacks, connection);

    nghttp2_session_callbacks_del(callbacks);
    if (!err) {
        connection->session = session;
        err = nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings, is_server ? 1 : 2);
    }
    return !err || link_fail(&connection->link, "%s", nghttp2_strerror(err));
}

void connection_close(struct connection *connection)
{
    for (struct call *call = LIST_FIRST(&connection->calls), *next; call; call = next) {
        next = LIST_NEXT(call, link);
        call_free(call);
    }
    LIST_INIT(&connection->calls);
    nghttp2_session_del(connection->session);
    connection->session = NULL;
    link_close(&connection->link);
}

struct call *connection_call(struct connection *connection, const struct url *url, const char *path,
                             const struct headers *headers)
{
    enum {
        FIXED = 7
    };
    nghttp2_nv list[FIXED + HEADERS_MAX_COUNT] = {
        call_header(":method", "POST"),
        call_header(":scheme", url->has_tls ? "https" : "http"),
        call_header(":authority", url->authority),
        call_header(":path", path),
        call_header("content-type", GRPC_CONTENT_TYPE),
        call_header("te", "trailers"),
        call_header("user-agent", "ibs_exporter/" IBS_VERSION),
    };
    struct call *call = add_call(connection, 0);

    if (!call)
        return NULL;
    for (size_t i = 0; i < headers->count; i++)
        list[FIXED + i] = call_header(headers->names[i], headers->values[i]);

    nghttp2_data_provider provider = call_provider(call);

    call->id = nghttp2_submit_request(connection->session, NULL, list, FIXED + headers->count,
                                      &provider, call);
    if (call->id > 0)
        return call;
    remove_call(call);
    return NULL;
}

static bool receive(struct connection *connection, int64_t now_ns)
{
    uint8_t bytes[READ_BYTES];

    for (int turn = 0; turn < READS_PER_TURN; turn++) {
        ssize_t size = link_read(&connection->link, bytes, sizeof(bytes));

        if (size <= 0)
            return size == 0;
        connection->heard_ns = now_ns;
        connection->has_pinged = false;
        size = nghttp2_session_mem_recv(connection->session, bytes, (size_t)size);
        if (size < 0)
            return link_fail(&connection->link, "HTTP/2: %s", nghttp2_strerror((int)size));
    }
    return true;
}

static void expire_calls(struct connection *connection, int64_t now_ns)
{
    struct call *call;

    LIST_FOREACH (call, &connection->calls, link) {
        if (!call->deadline_ns || now_ns < call->deadline_ns)
            continue;
        call->deadline_ns = call_is_abandoned(call) ? 0 : now_ns + DEADLINE_GRACE_NS;
        if (call_is_abandoned(call))
            call_reset(call);
        else
            call_finish(call, GRPC_DEADLINE_EXCEEDED, "the deadline has passed");
    }
}

static int64_t keepalive_due_ns(const struct connection *connection)
{
    if (connection->link.is_handshaking)
        return connection->heard_ns + PING_PATIENCE_NS;
    return connection->heard_ns + connection->quiet_limit_ns +
           (connection->has_pinged ? PING_PATIENCE_NS : 0);
}

static bool keep_alive(struct connection *connection, int64_t now_ns)
{
    if (now_ns < keepalive_due_ns(connection))
        return true;
    if (connection->has_pinged || connection->link.is_handshaking)
        return link_fail(&connection->link, "the peer has stopped answering");
    /* From now, in case it was we who were held up. */
    connection->heard_ns = now_ns - connection->quiet_limit_ns;
    connection->has_pinged = true;
    nghttp2_submit_ping(connection->session, NGHTTP2_FLAG_NONE, NULL);
    return true;
}

bool connection_work(struct connection *connection, bool readable, int64_t now_ns)
{
    nghttp2_session *session = connection->session;

    if (!link_shake_hands(&connection->link))
        return false;
    if (connection->link.is_handshaking)
        return keep_alive(connection, now_ns);
    if ((readable && !receive(connection, now_ns)) || !keep_alive(connection, now_ns))
        return false;
    expire_calls(connection, now_ns);

    int err = nghttp2_session_send(session);

    if (err)
        return link_fail(&connection->link, "HTTP/2: %s", nghttp2_strerror(err));
    if (nghttp2_session_want_read(session) || nghttp2_session_want_write(session))
        return true;
    /* If we closed first, the peer's next frame would draw a reset, which drops our last ones. */
    link_end_writing(&connection->link);
    return connection->is_going_away;
}

short connection_events(const struct connection *connection)
{
    if (connection->link.is_handshaking)
        return gnutls_record_get_direction(connection->link.tls) ? POLLOUT : POLLIN;
    return nghttp2_session_want_write(connection->session) ? POLLIN | POLLOUT : POLLIN;
}

int64_t connection_due_ns(const struct connection *connection)
{
    int64_t due_ns = keepalive_due_ns(connection);
    const struct call *call;

    LIST_FOREACH (call, &connection->calls, link)
        if (!connection->link.is_handshaking && call->deadline_ns && call->deadline_ns < due_ns)
            due_ns = call->deadline_ns;
    return due_ns;
}

void connection_go_away(struct connection *connection)
{
    connection->is_going_away = true;
    nghttp2_submit_goaway(connection->session, NGHTTP2_FLAG_NONE,
                          nghttp2_session_get_last_proc_stream_id(connection->session),
                          NGHTTP2_NO_ERROR, NULL, 0);
}
