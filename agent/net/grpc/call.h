/* One gRPC call, on either side. All of it belongs to its connection's thread. */
#pragma once

#include <gnutls/gnutls.h>
#include <nghttp2/nghttp2.h>
#include <sys/queue.h>

#include "agent/base/deframer.h"
#include "agent/base/feed.h"
#include "collectors/base/macros.h"

enum grpc_status {
    GRPC_OK = 0,
    GRPC_CANCELLED = 1,
    GRPC_INVALID_ARGUMENT = 3,
    GRPC_DEADLINE_EXCEEDED = 4,
    GRPC_NOT_FOUND = 5,
    GRPC_ALREADY_EXISTS = 6,
    GRPC_PERMISSION_DENIED = 7,
    GRPC_RESOURCE_EXHAUSTED = 8,
    GRPC_OUT_OF_RANGE = 11,
    GRPC_UNIMPLEMENTED = 12,
    GRPC_INTERNAL = 13,
    GRPC_UNAVAILABLE = 14,
    GRPC_UNAUTHENTICATED = 16,
};

#define GRPC_CONTENT_TYPE "application/grpc"
#define GRPC_MAX_REQUEST_BYTES ((size_t)16 * 1024)

/* Those that we read. */
enum call_header {
    HEADER_METHOD,
    HEADER_PATH,
    HEADER_HTTP_STATUS,
    HEADER_CONTENT_TYPE,
    HEADER_AUTHORIZATION,
    HEADER_TIMEOUT,
    HEADER_ENCODING,
    HEADER_STATUS,
    HEADER_MESSAGE,
    HEADER_COUNT
};

struct call;

/* Only the first is required. */
struct call_handler {
    /* `frame` includes its header. */
    void (*on_message)(struct call *call, const uint8_t *frame, size_t size);
    /* The peer has sent its last message. */
    void (*on_half_close)(struct call *call);
    /* The server is about to stop. */
    void (*on_stop)(struct call *call);
    /* The last thing that happens to a call, however it ended. */
    void (*on_close)(struct call *call);
};

struct call {
    LIST_ENTRY(call) link;
    nghttp2_session *session;
    int32_t id;
    bool is_server;
    bool is_dispatched;          /* all of its request headers have come */
    char *headers[HEADER_COUNT]; /* as received; NULL if absent */
    size_t header_bytes;
    int64_t deadline_ns;        /* 0 for none */
    gnutls_session_t certified; /* NULL unless the client had to show a certificate that we trust */

    const struct call_handler *handler; /* until it is set, input is held */
    void *context;                      /* these two are the handler's */
    void *state;
    struct buffer held;
    struct deframer incoming;
    uint64_t message_count;
    bool peer_has_ended;

    struct buffer outgoing;
    size_t outgoing_offset;
    struct feed *feed; /* read after `outgoing`; may be NULL */
    bool has_responded;
    bool is_finishing;
    enum grpc_status status; /* ours */
    const char *message;
};

/* Gives it the input so far. A message over `max_message_bytes` ends the call. */
void call_accept(struct call *call, const struct call_handler *handler, void *context,
                 size_t max_message_bytes);

void call_send(struct call *call, const ProtobufCMessage *message);
void call_send_frame(struct call *call, const struct frame *frame);
/* Takes it over, sends all that it gives as flow control allows, and finishes when it ends. */
void call_send_feed(struct call *call, struct feed *feed);
/* Call it when the feed may have more. */
void call_resume(struct call *call);

/*
 * Ends our side after what is queued: a server with this status, a client with a half-close, or
 * with a reset unless it is GRPC_OK. `message` is static, plain ASCII without a percent sign.
 */
void call_finish(struct call *call, enum grpc_status status, const char *message);
void call_reset(struct call *call);
/* For a request that is no gRPC. */
void call_refuse(struct call *call, const char *http_status);

/* The value of a grpc-timeout header in nanoseconds, saturated; -1 if it is malformed. */
int64_t call_parse_timeout(const char *text);

/* True once we want nothing more from the peer. A client that has only half-closed still does. */
bool call_is_abandoned(const struct call *call);

/* For the connection. */
void call_take_header(struct call *call, const char *name, const char *value);
void call_take_data(struct call *call, const uint8_t *bytes, size_t size);
void call_take_end(struct call *call);
nghttp2_data_provider call_provider(struct call *call);
void call_free(struct call *call);

nghttp2_nv call_header(const char *name, const char *value);
