#include "agent/commands/watch/summaries.h"

#include <inttypes.h>
#include <stdlib.h>

#include "agent/base/wake.h"
#include "agent/commands/command.h"
#include "agent/net/agent_client.h"
#include "agent/serve/receiver/recorder.h"
#include "agent/wire/saved_stream.h"
#include "agent/wire/summary_frame.h"

#define PAGE_LIMIT_NS (30 * NS_PER_SECOND)

struct download {
    struct output_file *output;
    int64_t next_page;
    uint64_t *count;
    int write_err;
};

static int take_frame(void *context, const uint8_t *frame, size_t size)
{
    struct download *download = context;
    struct summary_head head;
    char text[64];

    if (size >= SUMMARY_HEAD_SIZE && summary_head_read(&head, frame)) {
        *download->count += head.half == HALF_COUNTS;
        return download->write_err = recorder_write_summary(download->output, frame, size);
    }
    snprintf(text, sizeof(text), "%.*s", (int)(size - FRAME_HEADER_SIZE),
             frame + FRAME_HEADER_SIZE);
    if (strncmp(text, SAVED_NEXT_PAGE_KEY, strlen(SAVED_NEXT_PAGE_KEY)) == 0)
        download->next_page = strtoll(text + strlen(SAVED_NEXT_PAGE_KEY), NULL, 10);
    return 0;
}

static bool save_page(struct agent_client *client, int64_t page, struct download *download)
{
    struct deframer deframer = {.limit = SUMMARY_MAX_BYTES};
    struct buffer body = {0};
    char path[64];

    snprintf(path, sizeof(path), "/v1/history?page=%" PRId64, page);

    struct fetch_reply reply = agent_client_get(client, path, PAGE_LIMIT_NS, &body);
    const uint8_t *bytes = (const uint8_t *)body.bytes;
    bool is_history = saved_stream_version(bytes, body.size) == SAVED_VERSION_SUMMARIES;
    bool is_saved = is_history && reply.is_whole &&
                    deframer_feed(&deframer, bytes, body.size, take_frame, download) == 0;

    deframer_free(&deframer);
    buffer_free(&body);
    if (is_saved || (!page && !is_history && reply.status < 500))
        return true;
    if (download->write_err)
        return command_fail(false, "cannot save the summaries: %s", strerror(-download->write_err));
    return command_fail(false, "%s: cannot get all summaries: %s", client->url->shown,
                        reply.failure[0] ? reply.failure : "the answer is damaged");
}

bool watch_save_summaries(const struct follower *follower, int signals, uint64_t *count)
{
    struct agent_client client = {&follower->url, follower->tls,
                                  .headers_file = follower->headers_file};
    struct download download = {&follower->receiver->output, .count = count};
    bool is_saved = true;

    if (follower->url.is_grpc)
        return command_fail(true,
                            "%s: gRPC gives only the latest windows; for the whole history, "
                            "use the agent's http:// or https:// URL",
                            follower->url.shown);
    for (int64_t page = -1; is_saved && download.next_page > page && !wake_wait(signals, 0);) {
        page = download.next_page;
        is_saved = save_page(&client, page, &download);
    }
    fetcher_free(&client.fetcher);
    return is_saved;
}
