#include "agent/serve/otlp/exporter.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/base/backoff.h"
#include "agent/base/clock.h"
#include "agent/base/gzip.h"
#include "agent/base/log.h"
#include "agent/base/message.h"
#include "agent/base/text.h"
#include "agent/base/wake.h"
#include "agent/model/labels.h"
#include "agent/net/fetch.h"
#include "agent/render/metrics/otlp_format.h"
#include "otlp/export.pb-c.h"

#define MAX_RESPONSE_BYTES ((size_t)4 * 1024 * 1024)
#define FIRST_PAUSE_NS NS_PER_SECOND
#define LONGEST_PAUSE_NS (60 * NS_PER_SECOND)
#define LONGEST_RETRY_AFTER_SECONDS 3600
#define LAST_TIMEOUT_NS NS_PER_SECOND
/* Once may be a receiver that had just recovered. */
#define REFUSALS_BEFORE_EXPLICIT 3

struct otlp_exporter {
    const struct output_context *output_context;
    struct otlp_target target;
    struct destination *destination;
    int stop_fd;
    pthread_t thread;

    struct fetcher fetcher;
    struct buffer response;
    struct otlp_resource resource;
    struct headers headers;        /* of this export */
    unsigned exponential_refusals; /* in a row, each time with explicit buckets accepted */
    bool is_last;
    enum export_result previous;
    int64_t barred_until_ns; /* by Retry-After */
};

static bool take_response(void *context, const uint8_t *bytes, size_t size)
{
    struct buffer *response = &((struct otlp_exporter *)context)->response;

    buffer_add(response, bytes, size);
    return response->size <= MAX_RESPONSE_BYTES;
}

static bool goes_on(void *context)
{
    const struct otlp_exporter *exporter = context;

    return exporter->is_last || !wake_wait(exporter->stop_fd, 0);
}

/* Returns whether it holds a histogram. */
static bool encode_now(struct otlp_exporter *exporter, bool is_explicit, struct buffer *body)
{
    const struct output_context *output_context = exporter->output_context;
    struct snapshot *snapshot = publisher_snapshot(output_context->publisher);
    struct config_ref *config_ref = current_config_get(output_context->current_config);
    struct agent_figures figures;
    bool has_histogram = false;

    body->failed = !snapshot;
    if (snapshot) {
        struct metrics_input input =
            agent_metrics_input(output_context, &config_ref->config, snapshot, &figures);

        has_histogram = otlp_encode(
            &input,
            &(struct otlp_stamp){output_context->run->host.name, output_context->run->start_wall_ns,
                                 clock_now().wall_ns, &exporter->resource.pairs, is_explicit},
            body);
    }
    config_ref_unref(config_ref);
    snapshot_unref(snapshot);
    if (exporter->target.compresses)
        gzip_in_place(body);
    return has_histogram;
}

/* One request, and what came of it. */
struct attempt {
    enum export_result result;
    struct buffer cause;
    int64_t rejected_points;
    bool may_lack_histograms; /* the receiver refused something, and we sent one */
};

static void quote(const struct otlp_exporter *exporter, const char *message,
                  struct attempt *attempt)
{
    char start[201];

    snprintf(start, sizeof(start), "%s", message);
    if (*text_trim(start))
        buffer_printf(&attempt->cause, ": %s",
                      otlp_target_is_echoed(&exporter->target, &exporter->headers, start)
                          ? "its message may echo our headers"
                          : text_trim(start));
}

/* A message with no rejected points is a warning. */
static enum export_result judge_success(struct otlp_exporter *exporter, struct attempt *attempt)
{
    struct arena arena = {0};
    const Otlp__Response *response =
        message_unpack(&arena, &otlp__response__descriptor, buffer_text(&exporter->response),
                       exporter->response.failed ? 0 : exporter->response.size);
    const Otlp__PartialSuccess *partial = response ? response->partial_success : NULL;

    attempt->rejected_points =
        partial && partial->rejected_points > 0 ? partial->rejected_points : 0;
    if (partial && (attempt->rejected_points || *partial->message)) {
        buffer_printf(&attempt->cause, "the receiver rejected %lld points",
                      (long long)attempt->rejected_points);
        quote(exporter, partial->message, attempt);
    }
    arena_free(&arena);
    return attempt->cause.size ? EXPORT_PARTIAL : EXPORT_SUCCESS;
}

/* The specification asks for a protobuf, but Prometheus and proxies answer in text. */
static void quote_refusal(struct otlp_exporter *exporter, struct attempt *attempt)
{
    struct arena arena = {0};
    const char *bytes = buffer_text(&exporter->response);
    const Otlp__Refusal *refusal =
        message_unpack(&arena, &otlp__refusal__descriptor, bytes,
                       exporter->response.failed ? 0 : exporter->response.size);

    quote(exporter, refusal && *refusal->message ? refusal->message : bytes, attempt);
    arena_free(&arena);
}

static enum export_result judge(struct otlp_exporter *exporter, const struct fetch_reply *reply,
                                struct attempt *attempt)
{
    struct buffer *cause = &attempt->cause;
    long status = reply->status;

    if (exporter->response.size > MAX_RESPONSE_BYTES) {
        buffer_add_text(cause, "the response is larger than the limit of 4 MiB");
        return EXPORT_DROPPED;
    }
    if (status / 100 == 2 && reply->is_whole)
        return judge_success(exporter, attempt);
    buffer_add_text(cause, reply->failure);
    if (status >= 300)
        quote_refusal(exporter, attempt);
    if (status >= 300 && status != 429 && (status < 502 || status > 504))
        return EXPORT_DROPPED;

    int64_t seconds = reply->retry_after_seconds < LONGEST_RETRY_AFTER_SECONDS
                          ? reply->retry_after_seconds
                          : LONGEST_RETRY_AFTER_SECONDS;

    exporter->barred_until_ns =
        clock_now().monotonic_ns + (seconds > 0 ? seconds : 0) * NS_PER_SECOND;
    return EXPORT_RETRIED;
}

/* Every attempt carries the totals as they are then: being cumulative, they include what failed. */
static struct attempt post(struct otlp_exporter *exporter, bool is_explicit)
{
    const struct otlp_target *target = &exporter->target;
    struct attempt attempt = {.result = EXPORT_DROPPED};
    struct buffer body = {0};
    bool has_histogram = encode_now(exporter, is_explicit, &body);

    if (body.failed) {
        buffer_add_text(&attempt.cause, "out of memory");
    } else if (otlp_target_headers(target, &exporter->headers, &attempt.cause)) {
        struct fetch_reply reply =
            fetch(&exporter->fetcher,
                  &(struct fetch_request){target->url, &target->tls, &exporter->headers, &body,
                                          exporter->is_last ? LAST_TIMEOUT_NS : target->timeout_ns,
                                          take_response, goes_on, exporter, true});

        attempt.result = judge(exporter, &reply, &attempt);
        attempt.may_lack_histograms =
            has_histogram &&
            (reply.status == 400 || reply.status == 500 || attempt.rejected_points);
    }
    headers_free(&exporter->headers);
    buffer_free(&exporter->response);
    buffer_free(&body);
    return attempt;
}

/* Some receivers refuse a whole request for one exponential histogram. */
static struct attempt post_what_is_accepted(struct otlp_exporter *exporter)
{
    struct otlp_target *target = &exporter->target;
    struct attempt first = post(exporter, target->histograms == HISTOGRAMS_EXPLICIT);

    if (target->histograms != HISTOGRAMS_AUTO || !first.may_lack_histograms) {
        exporter->exponential_refusals = 0;
        return first;
    }

    struct attempt second = post(exporter, true);

    exporter->exponential_refusals =
        second.result == EXPORT_SUCCESS ? exporter->exponential_refusals + 1 : 0;
    if (exporter->exponential_refusals == REFUSALS_BEFORE_EXPLICIT) {
        target->histograms = HISTOGRAMS_EXPLICIT;
        log_at(LOG_INFO, "OTLP histograms have explicit buckets from now on", "endpoint",
               target->shown, "cause", buffer_text(&first.cause));
    }
    buffer_free(&first.cause);
    return second;
}

static enum export_result export_once(struct otlp_exporter *exporter)
{
    struct attempt attempt = post_what_is_accepted(exporter);

    exporter->destination->cells[OTLP_EXPORTS + attempt.result]++;
    exporter->destination->cells[OTLP_REJECTED_POINTS] += (uint64_t)attempt.rejected_points;
    if (attempt.result != exporter->previous && goes_on(exporter))
        log_at(attempt.result == EXPORT_SUCCESS ? LOG_INFO : LOG_WARN, "OTLP export", "endpoint",
               exporter->target.shown, "result", export_result_words.names[attempt.result], "cause",
               buffer_text(&attempt.cause));
    exporter->previous = attempt.result;
    buffer_free(&attempt.cause);
    return attempt.result;
}

static void *export_for_ever(void *context)
{
    struct otlp_exporter *exporter = context;
    struct backoff backoff = {FIRST_PAUSE_NS, LONGEST_PAUSE_NS, 0};
    int64_t due_ns = clock_now().monotonic_ns + exporter->target.interval_ns;

    pthread_setname_np(pthread_self(), "otlp");
    while (!wake_wait(exporter->stop_fd, due_ns)) {
        due_ns = clock_now().monotonic_ns + exporter->target.interval_ns;
        if (export_once(exporter) != EXPORT_RETRIED) {
            backoff.next_ns = 0;
            continue;
        }
        due_ns = clock_now().monotonic_ns + backoff_next_ns(&backoff);
        due_ns = due_ns > exporter->barred_until_ns ? due_ns : exporter->barred_until_ns;
    }
    exporter->is_last = true;
    if (!clock_ms_until(exporter->barred_until_ns))
        export_once(exporter);
    fetcher_free(&exporter->fetcher);
    return NULL;
}

int otlp_exporter_start(struct otlp_exporter **out, const struct output_context *output_context,
                        const struct otlp_target *target, struct destination *destination,
                        int stop_fd)
{
    struct otlp_exporter *exporter = malloc(sizeof(*exporter));

    if (!exporter)
        return -ENOMEM;
    *exporter = (struct otlp_exporter){.output_context = output_context,
                                       .target = *target,
                                       .destination = destination,
                                       .stop_fd = stop_fd,
                                       .previous = EXPORT_RESULT_COUNT};
    otlp_resource_init(&exporter->resource);

    int err = -pthread_create(&exporter->thread, NULL, export_for_ever, exporter);

    if (err)
        free(exporter);
    else
        *out = exporter;
    return err;
}

void otlp_exporter_join(struct otlp_exporter *exporter)
{
    if (exporter)
        pthread_join(exporter->thread, NULL);
    free(exporter);
}
