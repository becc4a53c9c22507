#include "agent/serve/receiver/archive_follower.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/eventfd.h>

#include "agent/base/backoff.h"
#include "agent/base/clock.h"
#include "agent/base/message.h"
#include "agent/base/text.h"
#include "agent/base/wake.h"
#include "agent/net/agent_client.h"
#include "agent/net/link.h"
#include "agent/serve/receiver/archiving.h"
#include "agent/wire/saved_stream.h"

#define PAGE_LIMIT_NS (30 * NS_PER_SECOND)
#define POLL_NS (20 * NS_PER_SECOND)
#define FIRST_PAUSE_NS (100 * NS_PER_MS)

struct download {
    struct follower *follower;
    struct agent_client client;
    struct archive_claim claim;
    char run_id[65];
    struct history_place place; /* past `claim.last` if a summary was refused */
    bool is_failing;
};

/* Returns 1 if the page was asked for from another place than this run's, or 0, or an errno. */
static int take_host(struct download *download, const uint8_t *frame, size_t size)
{
    struct arena arena = {0};
    const Ibs__V1__StreamMessage *message =
        message_unpack(&arena, &ibs__v1__stream_message__descriptor, frame + FRAME_HEADER_SIZE,
                       size - FRAME_HEADER_SIZE);
    int result = message && message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_HOST ? 0 : -EPROTO;

    if (!result && (!download->claim.host || strncmp(message->host->run_id, download->run_id,
                                                     sizeof(download->run_id) - 1) != 0)) {
        uint64_t asked = download->place.id;

        archive_release(&download->claim);
        snprintf(download->run_id, sizeof(download->run_id), "%s", message->host->run_id);
        result =
            archiving_begin(download->follower->receiver->archive, message->host, &download->claim);
        download->place = download->claim.last;
        result = result ? result : download->place.id != asked;
    }
    arena_free(&arena);
    return result;
}

static bool read_head(struct summary_head *head, const uint8_t *bytes, size_t size)
{
    return size >= SUMMARY_HEAD_SIZE && summary_head_read(head, bytes) && head->size <= size;
}

/* Returns 1 if more may be waiting, or 0, or a negative errno. */
static int take_page(struct download *download, const uint8_t *bytes, size_t size)
{
    if (size < SAVED_HEADER_SIZE + FRAME_HEADER_SIZE ||
        saved_stream_version(bytes, size) != SAVED_VERSION_SUMMARIES ||
        frame_length(bytes + SAVED_HEADER_SIZE) > size - SAVED_HEADER_SIZE)
        return -EPROTO;

    size_t first = SAVED_HEADER_SIZE + frame_length(bytes + SAVED_HEADER_SIZE);
    int result = take_host(download, bytes + SAVED_HEADER_SIZE, first - SAVED_HEADER_SIZE);

    for (size_t at = first, length; !result && at < size; at += length) {
        struct summary_head head, next;

        if (!read_head(&head, bytes + at, size - at))
            return -EPROTO;
        length = head.size;
        if (read_head(&next, bytes + at + length, size - at - length) && next.half == HALF_DETAIL)
            length += next.size;
        result = archiving_take(&download->claim, bytes + at, length);
        if (!result)
            download->place = (struct history_place){head.id, head.end_wall_ns};
    }
    return result ? result : first < size;
}

static int fetch_page(struct download *download)
{
    struct follower *follower = download->follower;
    struct buffer body = {0};
    char path[80];

    snprintf(path, sizeof(path), "/v1/history?after=%" PRIu64 ".%" PRId64, download->place.id,
             download->place.end_wall_ns);

    struct fetch_reply reply = agent_client_get(&download->client, path, PAGE_LIMIT_NS, &body);
    int result =
        reply.failure[0] ? -EIO : take_page(download, (const uint8_t *)body.bytes, body.size);

    /* A refusal after a good start may be a rotation that is half done. */
    follower->failed =
        result < 0 && (follower->history_only ||
                       (!download->run_id[0] &&
                        (result == -EPROTO || reply.is_refused || link_is_refusal(reply.status))));
    if ((reply.failure[0] || result == -EPROTO) && (!download->is_failing || follower->failed))
        text_print_line(stderr, "ibs_exporter: %s: cannot get its summaries: %s%s",
                        follower->url.shown,
                        reply.failure[0] ? reply.failure : "this is no agent that keeps a history",
                        follower->failed ? "" : "; trying again");
    download->is_failing = result < 0;
    buffer_free(&body);
    return result;
}

void *archive_follower_run(void *context)
{
    struct follower *follower = context;
    struct download download = {follower, .client = {&follower->url, follower->tls,
                                                     .headers_file = follower->headers_file}};
    struct backoff backoff = {FIRST_PAUSE_NS, POLL_NS, 0};

    for (int64_t pause_ns = 0;
         !wake_wait(follower->receiver->stop_fd, clock_now().monotonic_ns + pause_ns);) {
        int result = fetch_page(&download);

        if (follower->failed || (!result && follower->history_only))
            break;
        backoff.next_ns = result < 0 ? backoff.next_ns : 0;
        pause_ns = result < 0 ? backoff_next_ns(&backoff) : result ? 0 : POLL_NS;
    }
    archive_release(&download.claim);
    fetcher_free(&download.client.fetcher);
    eventfd_write(follower->done_fd, 1);
    return NULL;
}
