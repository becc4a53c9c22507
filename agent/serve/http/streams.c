#include "agent/serve/http/streams.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/base/clock.h"
#include "agent/serve/stream_cursor.h"

#define BLOCK_BYTES 8192
/* What a client that never reads can hold of the kernel's memory. */
#define SEND_BUFFER_BYTES (64 * 1024)
/* A client that reads nothing for this long loses its place under the limit. It can resume. */
#define STALL_SECONDS 600U
#define FAREWELL_NS NS_PER_SECOND

/* Status 14, UNAVAILABLE, is how gRPC says "come back later". */
static const char trailers[] = "grpc-status: 14\r\ngrpc-message: the agent is stopping\r\n";

struct stream {
    struct parked parked;
    struct http_streams *streams;
    struct MHD_Connection *connection;
    struct feed *feed;
    bool has_trailers;
};

static ssize_t read_locked(struct stream *stream, char *bytes, size_t capacity)
{
    struct feed *feed = stream->feed;
    size_t size = feed->read(feed, bytes, capacity);

    if (!size && feed->state == FEED_ENDED) {
        if (stream->has_trailers)
            return MHD_CONTENT_READER_END_OF_STREAM;
        stream->has_trailers = true;
        cursor_append(feed, frame_of_bytes(FRAME_FLAG_TRAILERS, trailers, strlen(trailers)));
        size = feed->read(feed, bytes, capacity);
    }
    if (size)
        return (ssize_t)size;
    if (feed->state != FEED_WAITING || client_has_left(stream->connection) ||
        !parking_park(stream->streams->parking, &stream->parked, stream->connection, FOR_WINDOW))
        return MHD_CONTENT_READER_END_WITH_ERROR;
    return 0;
}

static ssize_t read_stream(void *context, uint64_t position, char *bytes, size_t capacity)
{
    struct stream *stream = context;

    (void)position;
    pthread_mutex_lock(&stream->streams->parking->lock);

    ssize_t result = read_locked(stream, bytes, capacity);

    pthread_mutex_unlock(&stream->streams->parking->lock);
    return result;
}

static void close_stream(void *context)
{
    struct stream *stream = context;
    struct http_streams *streams = stream->streams;

    stream->feed->close(stream->feed);
    free(stream);
    pthread_mutex_lock(&streams->parking->lock);
    streams->open_count--;
    pthread_cond_signal(&streams->closed);
    pthread_mutex_unlock(&streams->parking->lock);
}

static bool parse_request(struct MHD_Connection *connection, struct stream_request *request)
{
    const char *run_id = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "run_id");
    const char *after = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "after");

    *request =
        (struct stream_request){.run_id = run_id ? run_id : "", .has_after = after && *after};
    if (!request->has_after)
        return true;
    errno = 0;
    request->after = strtoull(after, NULL, 10);
    return !errno && !after[strspn(after, "0123456789")];
}

static enum MHD_Result refuse(const struct exchange *exchange, int err)
{
    if (err == -ERANGE)
        return reply_with_text(exchange, MHD_HTTP_BAD_REQUEST,
                               "after: this run has no such window yet; to resume, also give the "
                               "run_id that the sequence came from\n");
    return reply_with_text(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
                           err == -EBUSY ? "too many streams; try again later\n"
                                         : "out of memory\n");
}

enum MHD_Result http_streams_serve(struct http_streams *streams, const struct exchange *exchange,
                                   bool *is_open)
{
    struct MHD_Connection *connection = exchange->connection;
    struct stream_request request;

    if (!parse_request(connection, &request))
        return reply_with_text(exchange, MHD_HTTP_BAD_REQUEST,
                               "after: expected a window's sequence number, such as after=0\n");

    struct stream *stream = calloc(1, sizeof(*stream));
    int err = stream ? cursor_open(&stream->feed, streams->output_context, &request, streams->limit)
                     : -ENOMEM;

    if (err) {
        free(stream);
        return refuse(exchange, err);
    }
    *is_open = true;
    stream->streams = streams;
    stream->connection = connection;
    setsockopt(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
               SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_BYTES}, sizeof(int));
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, STALL_SECONDS);
    pthread_mutex_lock(&streams->parking->lock);
    streams->open_count++;
    pthread_mutex_unlock(&streams->parking->lock);

    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_stream, stream, close_stream);

    if (!response)
        close_stream(stream);
    return reply_with(exchange, MHD_HTTP_OK, response,
                      HEADERS("Content-Type", "application/grpc-web+proto", "Cache-Control",
                              "no-store", "X-Accel-Buffering", "no"));
}

void http_streams_finish(struct http_streams *streams)
{
    int64_t deadline_ns = clock_now().monotonic_ns + FAREWELL_NS;
    struct timespec deadline = {deadline_ns / NS_PER_SECOND, deadline_ns % NS_PER_SECOND};
    int timed_out = 0;

    pthread_mutex_lock(&streams->parking->lock);
    while (streams->open_count && !timed_out)
        timed_out = pthread_cond_clockwait(&streams->closed, &streams->parking->lock,
                                           CLOCK_MONOTONIC, &deadline);
    pthread_mutex_unlock(&streams->parking->lock);
}
