#include "agent/http/streams.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/queue.h>

#include "agent/http/reply.h"
#include "agent/stream/cursor.h"

#define BLOCK_BYTES 8192
/* What a client that never reads can hold of the kernel's memory. */
#define SEND_BUFFER_BYTES (64 * 1024)
/* A client that reads nothing for this long loses its place under the limit. It can resume. */
#define STALL_SECONDS 600U
/* The daemon does not watch a suspended connection, so we wake it to see if its client has left. */
#define DEPARTURE_CHECK_MS 2000
#define FAREWELL_NS NS_PER_SECOND

/* Status 14, UNAVAILABLE, is how gRPC says "come back later". */
static const char trailers[] = "grpc-status: 14\r\ngrpc-message: the agent is stopping\r\n";

struct stream {
    LIST_ENTRY(stream) link;
    struct http_streams *streams;
    struct MHD_Connection *connection;
    int fd;
    struct cursor cursor;
    bool has_trailers;
};

struct http_streams {
    struct outlook *outlook;
    unsigned limit;
    int news; /* the board's */
    pthread_t waker;

    /* Held from "nothing to send" to "suspended", so that no wake-up falls in between. */
    pthread_mutex_t lock;
    pthread_cond_t closed;
    LIST_HEAD(, stream) waiting;
    unsigned open_count;
    bool finishing;
};

static void *wake(void *context)
{
    struct http_streams *streams = context;

    pthread_setname_np(pthread_self(), "http-streams");
    for (bool finishing = false; !finishing;) {
        eventfd_t count;

        poll(&(struct pollfd){.fd = streams->news, .events = POLLIN}, 1, DEPARTURE_CHECK_MS);
        eventfd_read(streams->news, &count);
        pthread_mutex_lock(&streams->lock);
        finishing = streams->finishing;
        for (struct stream *stream; (stream = LIST_FIRST(&streams->waiting));) {
            LIST_REMOVE(stream, link);
            MHD_resume_connection(stream->connection);
        }
        pthread_mutex_unlock(&streams->lock);
    }
    return NULL;
}

static bool client_has_left(const struct stream *stream)
{
    return poll(&(struct pollfd){.fd = stream->fd, .events = POLLRDHUP}, 1, 0) > 0;
}

static ssize_t read_locked(struct stream *stream, char *bytes, size_t capacity)
{
    struct cursor *cursor = &stream->cursor;
    size_t size = cursor_read(cursor, bytes, capacity);

    if (!size && cursor->state == CURSOR_ENDED) {
        if (stream->has_trailers)
            return MHD_CONTENT_READER_END_OF_STREAM;
        stream->has_trailers = true;
        cursor->frame = frame_of_bytes(FRAME_FLAG_TRAILERS, trailers, strlen(trailers));
        size = cursor_read(cursor, bytes, capacity);
    }
    if (size)
        return (ssize_t)size;
    if (cursor->state != CURSOR_WAITING || stream->streams->finishing || client_has_left(stream))
        return MHD_CONTENT_READER_END_WITH_ERROR;
    LIST_INSERT_HEAD(&stream->streams->waiting, stream, link);
    MHD_suspend_connection(stream->connection);
    return 0;
}

static ssize_t read_stream(void *context, uint64_t position, char *bytes, size_t capacity)
{
    struct stream *stream = context;

    (void)position;
    pthread_mutex_lock(&stream->streams->lock);

    ssize_t result = read_locked(stream, bytes, capacity);

    pthread_mutex_unlock(&stream->streams->lock);
    return result;
}

static void close_stream(void *context)
{
    struct stream *stream = context;
    struct http_streams *streams = stream->streams;

    cursor_close(&stream->cursor);
    free(stream);
    pthread_mutex_lock(&streams->lock);
    streams->open_count--;
    pthread_cond_signal(&streams->closed);
    pthread_mutex_unlock(&streams->lock);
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

static enum MHD_Result refuse(struct MHD_Connection *connection, int err)
{
    if (err == -ERANGE)
        return reply_with_text(connection, MHD_HTTP_BAD_REQUEST,
                               "after: this run has no such window yet; to resume, also give the "
                               "run_id that the sequence came from\n");
    return reply_with_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
                           err == -EBUSY ? "too many streams; try again later\n"
                                         : "out of memory\n");
}

enum MHD_Result http_streams_serve(struct http_streams *streams, struct MHD_Connection *connection)
{
    struct stream_request request;

    if (!parse_request(connection, &request))
        return reply_with_text(connection, MHD_HTTP_BAD_REQUEST,
                               "after: expected a window's sequence number, such as after=0\n");

    struct stream *stream = calloc(1, sizeof(*stream));
    int err =
        stream ? cursor_open(&stream->cursor, streams->outlook, &request, streams->limit) : -ENOMEM;

    if (err) {
        free(stream);
        return refuse(connection, err);
    }
    stream->streams = streams;
    stream->connection = connection;
    stream->fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    setsockopt(stream->fd, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_BYTES}, sizeof(int));
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, STALL_SECONDS);
    pthread_mutex_lock(&streams->lock);
    streams->open_count++;
    pthread_mutex_unlock(&streams->lock);

    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_stream, stream, close_stream);

    if (!response)
        close_stream(stream);
    return reply_with(connection, MHD_HTTP_OK, response,
                      HEADERS("Content-Type", "application/grpc-web+proto", "Cache-Control",
                              "no-store", "X-Accel-Buffering", "no"));
}

int http_streams_start(struct http_streams **out, struct outlook *outlook, unsigned limit)
{
    struct http_streams *streams = malloc(sizeof(*streams));

    if (!streams)
        return -ENOMEM;
    *streams = (struct http_streams){
        .outlook = outlook,
        .limit = limit,
        .news = board_listen(&outlook->board),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .closed = PTHREAD_COND_INITIALIZER,
    };

    int err =
        streams->news < 0 ? streams->news : -pthread_create(&streams->waker, NULL, wake, streams);

    if (err)
        http_streams_free(streams);
    else
        *out = streams;
    return err;
}

void http_streams_finish(struct http_streams *streams)
{
    int64_t deadline_ns = clock_now().monotonic_ns + FAREWELL_NS;
    struct timespec deadline = {deadline_ns / NS_PER_SECOND, deadline_ns % NS_PER_SECOND};
    int timed_out = 0;

    if (!streams)
        return;
    pthread_mutex_lock(&streams->lock);
    streams->finishing = true;
    eventfd_write(streams->news, 1);
    while (streams->open_count && !timed_out)
        timed_out =
            pthread_cond_clockwait(&streams->closed, &streams->lock, CLOCK_MONOTONIC, &deadline);
    pthread_mutex_unlock(&streams->lock);
    pthread_join(streams->waker, NULL);
}

void http_streams_free(struct http_streams *streams)
{
    if (!streams)
        return;
    pthread_cond_destroy(&streams->closed);
    pthread_mutex_destroy(&streams->lock);
    free(streams);
}
