#include "agent/commands/report/read_agent.h"

#include <errno.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "agent/commands/agent_link.h"
#include "agent/net/agent_client.h"
#include "agent/wire/saved_stream.h"

#define ANSWER_LIMIT_NS (5 * NS_PER_MINUTE)

static int add_answer(struct summary *sum, struct slices *slices, const struct buffer *body)
{
    const uint8_t *bytes = (const uint8_t *)body->bytes;
    int err = saved_stream_version(bytes, body->size) == SAVED_VERSION_SUMMARIES &&
                      body->size > SAVED_HEADER_SIZE
                  ? 0
                  : -EBADMSG;
    struct summary_head head;

    for (size_t at = SAVED_HEADER_SIZE; !err && at < body->size; at += head.size) {
        struct summary half = {0};

        if (body->size - at < SUMMARY_HEAD_SIZE || !summary_head_read(&head, bytes + at) ||
            head.size > body->size - at || head.segment > SLICE_LIMIT)
            return -EBADMSG;
        err = summary_frame_decode(&half, bytes + at, head.size, RANK_ALL_TABLES);
        if (!err)
            err = summary_merge(head.segment ? &slices->items[head.segment - 1] : sum, &half);
        slices->count = head.segment > slices->count ? head.segment : slices->count;
        summary_free(&half);
    }
    return err;
}

static const char *hint_for(long status, const struct question *question)
{
    if (status == 401)
        return "; give a user and password in the URL or with --headers-file";
    if (status == 404)
        return "; is this the URL of an agent, and of one that keeps a history?";
    if (status != 403)
        return "";
    if (!question_needs_detail(question))
        return "; the agent needs attribution.cgroups.enabled, and this name in web.allowed_hosts";
    if (question->subject == BY_STACK)
        return "; call stacks need attribution.detail.stack_depth, and the right to see detail";
    return "; run this on the host, or set attribution.detail.enabled: true and authenticate";
}

bool read_agent(struct report *report, struct report_file *agent, struct summary *sum)
{
    struct agent_link link = {
        .client = {agent->url, report->tls, .headers_file = report->headers_file},
        .socket_path = agent->socket_path};
    const struct question *question = &report->ranking.question;
    struct buffer path = {0}, body = {0};

    if (agent->url && !fetch_load_library(&body)) {
        command_fail(0, "%s", buffer_text(&body));
        buffer_free(&body);
        return false;
    }
    buffer_add_text(&path, "/v1/history");
    question_add_to_url(question, &path);

    struct fetch_reply reply =
        agent->fd < 0 ? agent_link_get(&link, buffer_text(&path), ANSWER_LIMIT_NS, &body)
                      : agent_socket_get(agent->fd, buffer_text(&path), ANSWER_LIMIT_NS, &body);
    int err = reply.failure[0] ? -EIO : add_answer(sum, &report->slices, &body);

    if (reply.failure[0])
        command_fail(0, "%s: %s%s", agent->path, reply.failure,
                     agent->url ? hint_for(reply.status, question) : "");
    else if (err)
        command_fail(0, "%s: %s", agent->path,
                     err == -EBADMSG ? "this is not the answer of an ibs_exporter"
                                     : strerror(-err));
    if (agent->fd >= 0)
        close(agent->fd);
    agent->fd = -1;
    fetcher_free(&link.client.fetcher);
    buffer_free(&path);
    buffer_free(&body);
    return !err;
}
