#include "agent/serve/receiver/follower.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/eventfd.h>

#include "agent/base/backoff.h"
#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/base/wake.h"
#include "agent/net/agent_client.h"
#include "agent/net/grpc/client.h"
#include "agent/net/grpc/methods.h"
#include "agent/serve/stream_cursor.h"
#include "config/units.h"

#define FIRST_PAUSE_NS (50 * NS_PER_MS)
#define LONGEST_PAUSE_NS (5 * NS_PER_SECOND)
/* How long an agent may be silent, beyond two of its windows. */
#define PATIENCE_NS (10 * NS_PER_SECOND)
/* --history is for scripts, which must not wait for ever for an agent that is down. */
#define HISTORY_PATIENCE_NS (3 * NS_PER_SECOND)

#define ID_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

struct attempt {
    struct follower *follower;
    struct stream_request request;
    struct headers headers;
    struct deframer deframer;
    struct run *run;
    int64_t heard_ns;
    bool made_progress;
    bool is_refused;
    struct buffer failure;
};

static bool take_query(struct follower *follower)
{
    char *rest = follower->url.query;

    for (char *value; (value = strsep(&rest, "&"));) {
        const char *name = strsep(&value, "=");

        if (value && strcmp(name, "after") == 0 &&
            quantity_count.parse(value, &follower->first_after))
            follower->has_first_after = true;
        else if (value && strcmp(name, "run_id") == 0)
            snprintf(follower->first_run_id, sizeof(follower->first_run_id), "%s", value);
        else if (*name)
            return false;
    }
    return true;
}

bool follower_aim(struct follower *follower, char *url, struct buffer *problem)
{
    const struct client_tls *tls = follower->tls;
    struct headers headers = {0};

    bool is_url = agent_url_take(&follower->url, url);

    follower->has_first_after |= follower->history_only;
    if (!is_url || !take_query(follower)) {
        buffer_add_text(problem, "expected a URL such as http://HOST:19742 or grpc://HOST:19743, "
                                 "with at most run_id and after in its query");
        return false;
    }
    if (!follower->url.has_tls && (tls->ca_file || tls->cert_file)) {
        buffer_printf(problem, "%s would not use the --tls flags; write https:// or grpcs://",
                      follower->url.shown);
        return false;
    }

    bool is_good =
        headers_add_file(&headers, follower->headers_file, problem) && link_check_tls(tls, problem);

    headers_free(&headers);
    return is_good;
}

static bool is_done(const struct follower *follower)
{
    return (follower->knows_end && follower->run->last_sequence >= follower->end_sequence) ||
           wake_wait(follower->receiver->stop_fd, 0);
}

/* Where a run that the receiver does not know yet begins, as the agent will see it. */
static uint64_t start_of(const struct stream_request *request, const Ibs__V1__Host *host)
{
    if (*request->run_id && strcmp(request->run_id, host->run_id) != 0)
        return 0;
    return request->has_after ? request->after : host->newest_sequence;
}

static void note_host(struct follower *follower, struct run *run, const Ibs__V1__Host *host)
{
    if (follower->history_only && run != follower->run) {
        follower->knows_end = true;
        follower->end_sequence = host->newest_sequence;
    }
    receiver_release(follower->receiver, follower->run);
    follower->run = receiver_hold(follower->receiver, run);
    follower->window_ns =
        host->window_nano < 60 * NS_PER_SECOND ? (int64_t)host->window_nano : 60 * NS_PER_SECOND;
}

/* Returns 0 to go on. */
static int take_frame(void *context, const uint8_t *frame, size_t size)
{
    struct attempt *attempt = context;
    struct follower *follower = attempt->follower;
    struct arena arena = {0};

    if (frame[0] == FRAME_FLAG_TRAILERS) {
        buffer_add_text(&attempt->failure, "the agent is stopping");
        return -ECANCELED;
    }

    const Ibs__V1__StreamMessage *message =
        frame[0] ? NULL
                 : message_unpack(&arena, &ibs__v1__stream_message__descriptor,
                                  frame + FRAME_HEADER_SIZE, size - FRAME_HEADER_SIZE);
    const Ibs__V1__Host *host =
        message && message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_HOST ? message->host : NULL;
    bool is_good = message && receiver_take(follower->receiver, &attempt->run,
                                            host ? start_of(&attempt->request, host) : 0, message,
                                            frame, size);

    if (is_good && attempt->run &&
        (attempt->run != follower->run || attempt->run->last_sequence != follower->sequence_seen)) {
        attempt->made_progress = true;
        follower->sequence_seen = attempt->run->last_sequence;
        follower->progress_ns = clock_now().monotonic_ns;
    }
    if (is_good && host && attempt->run)
        note_host(follower, attempt->run, host);
    arena_free(&arena);
    if (!is_good)
        return -EBADMSG;
    attempt->heard_ns = clock_now().monotonic_ns;
    return is_done(follower) ? -ECANCELED : 0;
}

static void note_error(struct attempt *attempt, int err)
{
    if (err != -EBADMSG && err != -EMSGSIZE)
        return;
    attempt->is_refused = true;
    buffer_add_text(&attempt->failure, "this is not the stream of an ibs_exporter");
}

static bool take_bytes(void *context, const uint8_t *bytes, size_t size)
{
    struct attempt *attempt = context;
    int err = deframer_feed(&attempt->deframer, bytes, size, take_frame, attempt);

    note_error(attempt, err);
    return !err;
}

static bool goes_on(void *context)
{
    struct attempt *attempt = context;
    const struct follower *follower = attempt->follower;

    if (clock_ms_until(attempt->heard_ns + 2 * follower->window_ns + PATIENCE_NS))
        return !is_done(follower);
    if (!attempt->failure.size)
        buffer_add_text(&attempt->failure, "the agent has stopped answering");
    return false;
}

static const char *hint_for(const struct follower *follower, const struct fetch_reply *reply)
{
    if (reply->status == 401)
        return "; give a user and password in the URL or with --headers-file";
    if (follower->run || !reply->is_unanswered)
        return "";
    return follower->url.has_tls ? "; does it want a client certificate, or grpcs://?"
                                 : "; does it want https://, or grpc://?";
}

static void follow_http(struct attempt *attempt)
{
    const struct url *url = &attempt->follower->url;
    const struct stream_request *request = &attempt->request;
    struct buffer address = {0};
    struct fetcher fetcher = {0};

    agent_url_add_base(&address, url);
    buffer_printf(&address, "/v1/stream?run_id=%.*s", (int)strspn(request->run_id, ID_CHARACTERS),
                  request->run_id);
    if (request->has_after)
        buffer_printf(&address, "&after=%" PRIu64, request->after);

    struct fetch_reply reply =
        fetch(&fetcher, &(struct fetch_request){buffer_text(&address), attempt->follower->tls,
                                                &attempt->headers, NULL, 0, take_bytes, goes_on,
                                                .context = attempt});

    attempt->is_refused |= reply.is_refused || link_is_refusal(reply.status);
    if (!attempt->failure.size)
        buffer_printf(&attempt->failure, "%s%s",
                      reply.failure[0] ? reply.failure : "the stream has ended",
                      hint_for(attempt->follower, &reply));
    fetcher_free(&fetcher);
    buffer_free(&address);
}

static void send_request(struct call *call)
{
    const struct stream_request *request = &((const struct attempt *)call->context)->request;
    Ibs__V1__WatchRequest watch = IBS__V1__WATCH_REQUEST__INIT;

    watch.run_id = (char *)request->run_id;
    watch.start_case = request->has_after ? IBS__V1__WATCH_REQUEST__START_AFTER
                                          : IBS__V1__WATCH_REQUEST__START__NOT_SET;
    watch.after = request->after;
    call_send(call, &watch.base);
    call_finish(call, GRPC_OK, "");
}

static void on_message(struct call *call, const uint8_t *frame, size_t size)
{
    int err = take_frame(call->context, frame, size);

    note_error(call->context, err);
    if (err)
        call_finish(call, GRPC_CANCELLED, "cancelled");
}

static void follow_grpc(struct attempt *attempt)
{
    const struct follower *follower = attempt->follower;
    struct client_result result =
        client_run(&(struct client_plan){.url = &follower->url,
                                         .tls = follower->tls,
                                         .headers = &attempt->headers,
                                         .path = WATCH_PATH,
                                         .quiet_limit_ns = PATIENCE_NS,
                                         .answer_limit_ns = PATIENCE_NS,
                                         .stop_fd = follower->receiver->stop_fd,
                                         .news_fd = -1,
                                         .on_start = send_request,
                                         .on_message = on_message,
                                         .context = attempt});

    attempt->is_refused |= result.is_refused;
    if (!attempt->failure.size)
        buffer_add_text(&attempt->failure, result.failure);
}

static void make_attempt(struct attempt *attempt, struct follower *follower)
{
    *attempt = (struct attempt){
        .follower = follower,
        .request = {follower->first_run_id, follower->has_first_after, follower->first_after},
        .deframer.limit = STREAM_MAX_MESSAGE_BYTES,
        .heard_ns = clock_now().monotonic_ns};
    /* A copy of the id, since the follower lets go of its run if the agent has restarted. */
    if (follower->run) {
        memcpy(follower->first_run_id, follower->run->id, sizeof(follower->first_run_id));
        attempt->request.has_after = true;
        attempt->request.after = follower->run->last_sequence;
    }
    if (headers_add_file(&attempt->headers, follower->headers_file, &attempt->failure) &&
        headers_add_basic(&attempt->headers, follower->url.credentials, &attempt->failure))
        (follower->url.is_grpc ? follow_grpc : follow_http)(attempt);
    receiver_release(follower->receiver, attempt->run);
    deframer_free(&attempt->deframer);
    headers_free(&attempt->headers);
}

/* libcurl's messages end in how long it took. */
static bool same_cause(const char *failure, const char *earlier)
{
    const char *time = strstr(earlier, " after ");

    return time ? strncmp(failure, earlier, (size_t)(time - earlier)) == 0
                : strcmp(failure, earlier) == 0;
}

static void complain(const struct follower *follower, const char *failure)
{
    text_print_line(stderr, "ibs_exporter: %s: %s%s", follower->url.shown, failure,
                    follower->failed ? "" : "; trying again");
}

/* A refusal after a good start may be a rotation that is half done, so it is tried again. */
static void take_failure(struct attempt *attempt, struct backoff *backoff)
{
    struct follower *follower = attempt->follower;
    const char *failure = buffer_text(&attempt->failure);
    bool is_news = attempt->made_progress || !same_cause(failure, follower->last_failure);

    snprintf(follower->last_failure, sizeof(follower->last_failure), "%s", failure);
    if (attempt->made_progress)
        backoff->next_ns = 0;
    follower->failed =
        (attempt->is_refused && !follower->run) ||
        (follower->history_only && !clock_ms_until(follower->progress_ns + HISTORY_PATIENCE_NS));
    if (follower->failed || is_news)
        complain(follower, buffer_text(&attempt->failure));
    if (!follower->failed)
        wake_wait(follower->receiver->stop_fd, clock_now().monotonic_ns + backoff_next_ns(backoff));
}

void *follower_run(void *context)
{
    struct follower *follower = context;
    struct backoff backoff = {FIRST_PAUSE_NS, LONGEST_PAUSE_NS, 0};
    struct attempt attempt;

    follower->progress_ns = clock_now().monotonic_ns;
    while (!follower->failed && !is_done(follower)) {
        make_attempt(&attempt, follower);
        if (!is_done(follower))
            take_failure(&attempt, &backoff);
        buffer_free(&attempt.failure);
    }
    eventfd_write(follower->done_fd, 1);
    return NULL;
}
