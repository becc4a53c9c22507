#include "agent/serve/otlp/exporter.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/base/backoff.h"
#include "agent/base/clock.h"
#include "agent/base/gzip.h"
#include "agent/base/log.h"
#include "agent/base/message.h"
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

struct otlp_exporter {
    const struct output_context *output_context;
    struct otlp_target target;
    struct destination *destination;
    int stop_fd;
    pthread_t thread;

    struct fetcher fetcher;
    struct buffer response;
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

static void encode_now(struct otlp_exporter *exporter, struct buffer *body)
{
    const struct output_context *output_context = exporter->output_context;
    struct snapshot *snapshot = publisher_snapshot(output_context->publisher);
    struct config_ref *config_ref = current_config_get(output_context->current_config);
    struct agent_figures figures;

    body->failed = !snapshot;
    if (snapshot) {
        struct metrics_input input =
            agent_metrics_input(output_context, &config_ref->config, snapshot, &figures);

        otlp_encode(&input,
                    &(struct otlp_stamp){output_context->run->host.name,
                                         output_context->run->start_wall_ns, clock_now().wall_ns},
                    body);
    }
    config_ref_unref(config_ref);
    snapshot_unref(snapshot);
    if (exporter->target.compresses)
        gzip_in_place(body);
}

/* A message with no rejected points is a warning. */
static enum export_result judge_success(struct otlp_exporter *exporter, struct buffer *cause)
{
    struct arena arena = {0};
    const char *bytes = buffer_text(&exporter->response);
    const Otlp__Response *response =
        message_unpack(&arena, &otlp__response__descriptor, bytes,
                       exporter->response.failed ? 0 : exporter->response.size);
    const Otlp__PartialSuccess *partial = response ? response->partial_success : NULL;
    int64_t rejected = partial && partial->rejected_points > 0 ? partial->rejected_points : 0;

    if (partial && (rejected || *partial->message))
        buffer_printf(cause, "the receiver rejected %lld points: %.200s", (long long)rejected,
                      exporter->target.sends_secrets ? "its message may echo our headers"
                                                     : partial->message);
    exporter->destination->cells[OTLP_REJECTED_POINTS] += (uint64_t)rejected;
    arena_free(&arena);
    return cause->size ? EXPORT_PARTIAL : EXPORT_SUCCESS;
}

static enum export_result judge(struct otlp_exporter *exporter, const struct fetch_reply *reply,
                                struct buffer *cause)
{
    long status = reply->status;

    if (exporter->response.size > MAX_RESPONSE_BYTES) {
        buffer_add_text(cause, "the response is larger than the limit of 4 MiB");
        return EXPORT_DROPPED;
    }
    if (status / 100 == 2 && reply->is_whole)
        return judge_success(exporter, cause);
    buffer_add_text(cause, reply->failure);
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
static enum export_result export_once(struct otlp_exporter *exporter)
{
    const struct otlp_target *target = &exporter->target;
    struct buffer body = {0}, cause = {0};
    struct headers headers = {0};
    enum export_result outcome = EXPORT_DROPPED;

    encode_now(exporter, &body);
    if (body.failed) {
        buffer_add_text(&cause, "out of memory");
    } else if (otlp_target_headers(target, &headers, &cause)) {
        struct fetch_reply reply =
            fetch(&exporter->fetcher,
                  &(struct fetch_request){target->url, &target->tls, &headers, &body,
                                          exporter->is_last ? LAST_TIMEOUT_NS : target->timeout_ns,
                                          take_response, goes_on, exporter});

        outcome = judge(exporter, &reply, &cause);
    }
    exporter->destination->cells[OTLP_EXPORTS + outcome]++;
    if (outcome != exporter->previous && goes_on(exporter))
        log_at(outcome == EXPORT_SUCCESS ? LOG_INFO : LOG_WARN, "OTLP export", "endpoint",
               target->shown, "result", export_result_words.names[outcome], "cause",
               buffer_text(&cause));
    exporter->previous = outcome;
    headers_free(&headers);
    buffer_free(&exporter->response);
    buffer_free(&cause);
    buffer_free(&body);
    return outcome;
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
