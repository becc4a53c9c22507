#include "agent/net/agent_client.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "agent/base/clock.h"
#include "agent/base/wake.h"

#define MAX_ANSWER_BYTES ((size_t)80 * 1024 * 1024)
#define STREAM_PATH "/v1/stream"

bool agent_url_take(struct url *url, char *text)
{
    if (!url_parse(url, text))
        return false;
    memset(strstr(text, "://") + 3, '*', strlen(url->credentials));
    return true;
}

static bool take_answer(void *body, const uint8_t *bytes, size_t size)
{
    buffer_add(body, bytes, size);
    return ((struct buffer *)body)->size < MAX_ANSWER_BYTES;
}

static bool goes_on(void *body)
{
    return !((struct buffer *)body)->failed;
}

void agent_url_add_base(struct buffer *address, const struct url *url)
{
    const char *shown = url->shown;
    size_t length = strlen(shown), suffix = strlen(STREAM_PATH);

    buffer_add(address, shown,
               length > suffix && strcmp(shown + length - suffix, STREAM_PATH) == 0
                   ? length - suffix
                   : length);
}

struct fetch_reply agent_client_get(struct agent_client *client, const char *path,
                                    int64_t timeout_ns, struct buffer *body)
{
    struct buffer address = {0}, problem = {0};
    struct headers headers = {0};
    struct fetch_reply reply = {0};

    agent_url_add_base(&address, client->url);
    buffer_add_text(&address, path);
    if (headers_add_file(&headers, client->headers_file, &problem) &&
        headers_add_basic(&headers, client->url->credentials, &problem))
        reply = fetch(&client->fetcher,
                      &(struct fetch_request){buffer_text(&address), client->tls, &headers, NULL,
                                              timeout_ns, take_answer, goes_on, .context = body});
    else
        snprintf(reply.failure, sizeof(reply.failure), "%s", buffer_text(&problem));
    headers_free(&headers);
    buffer_free(&address);
    buffer_free(&problem);
    return reply;
}

/* With HTTP/1.0, the answer ends with the connection. Returns 0 or a negative errno. */
static int exchange(int connection, const char *path, int64_t deadline_ns, struct buffer *answer)
{
    buffer_printf(answer, "GET %s HTTP/1.0\r\n\r\n", path);
    if (answer->failed || send(connection, answer->bytes, answer->size, MSG_NOSIGNAL) < 0)
        return -errno;
    for (answer->size = 0; answer->size < MAX_ANSWER_BYTES;) {
        char *room = buffer_room(answer, BUFSIZ);

        if (!room || !wake_wait(connection, deadline_ns))
            return room ? -ETIMEDOUT : -ENOMEM;

        ssize_t size = recv(connection, room, BUFSIZ, 0);

        if (size <= 0)
            return size ? -errno : 0;
        answer->size += (size_t)size;
    }
    return -EMSGSIZE;
}

struct fetch_reply agent_socket_get(int connection, const char *path, int64_t timeout_ns,
                                    struct buffer *body)
{
    struct fetch_reply reply = {0};
    struct buffer answer = {0};
    int err = exchange(connection, path, clock_now().monotonic_ns + timeout_ns, &answer);
    const char *text = buffer_text(&answer), *end = err ? NULL : strstr(text, "\r\n\r\n");

    if (end) {
        end += strlen("\r\n\r\n");
        reply.status = strtol(text + strcspn(text, " "), NULL, 10);
    }
    if (!end)
        snprintf(reply.failure, sizeof(reply.failure), "%s", strerror(err ? -err : ECONNRESET));
    else if (reply.status != 200)
        snprintf(reply.failure, sizeof(reply.failure), "%.*s", (int)strcspn(end, "\n"), end);
    else
        buffer_add(body, end, answer.size - (size_t)(end - text));
    buffer_free(&answer);
    return reply;
}
