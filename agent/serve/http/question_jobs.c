#include "agent/serve/http/question_jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "agent/render/overview_json.h"
#include "agent/render/ranking_json.h"
#include "agent/render/ranking_pprof.h"
#include "agent/render/summary_json.h"
#include "agent/serve/own_history.h"
#include "agent/serve/query/answer.h"
#include "agent/serve/stream_cursor.h"
#include "agent/serve/summary_cursor.h"
#include "agent/store/addresses.h"
#include "agent/wire/saved_stream.h"

/* Free the summary either way. */
static bool gather(struct summary *sum, const struct output_context *context, struct job *job)
{
    bool is_whole = own_history_gather(context, &job->question, sum, NULL);

    job->body.failed |= !is_whole;
    return is_whole;
}

void write_top(const struct output_context *context, struct job *job)
{
    struct summary sum = {0};

    if (gather(&sum, context, job))
        json_add_to(&job->body, ranking_json(&sum, &job->question.query));
    summary_free(&sum);
}

void write_profile(const struct output_context *context, struct job *job)
{
    struct summary sum = {0};

    if (job->capture)
        job->body.failed = !minutes_sum_capture(context->minutes, job->capture, &sum);
    if (job->capture || gather(&sum, context, job))
        ranking_write_pprof(&sum, &job->question.query.selection, &job->body);
    summary_free(&sum);
}

void write_summary(const struct output_context *context, struct job *job)
{
    struct summary sum = {0};

    if (gather(&sum, context, job))
        json_add_to(&job->body, summary_json(&sum, &job->question.query));
    summary_free(&sum);
}

static void add_header(struct buffer *out)
{
    uint8_t header[SAVED_HEADER_SIZE];

    saved_stream_header(header, SAVED_VERSION_SUMMARIES);
    buffer_add(out, header, sizeof(header));
}

void write_overview(const struct output_context *context, struct job *job)
{
    struct summary sum = {0};

    if (job->is_of_latest_windows && !context->viewed ? own_history_latest(context, &sum)
                                                      : gather(&sum, context, job))
        json_add_to(&job->body, overview_json(&sum, &job->question.query));
    else
        job->body.failed = true;
    summary_free(&sum);
}

void write_timeline(const struct output_context *context, struct job *job)
{
    json_add_to(&job->body, own_history_timeline(context, &job->question));
}

void write_forwarded(const struct output_context *context, struct job *job)
{
    struct buffer path = job->body;

    job->body = (struct buffer){0};
    job->status =
        context->viewed->forward(context->viewed->context, buffer_text(&path), &job->body);
    buffer_free(&path);
}

void write_comparison(const struct output_context *context, struct job *job)
{
    json_add_to(&job->body, own_history_compare(context, &job->question, &job->baseline,
                                                job->page.with_detail));
}

static void add_sum(struct buffer *body, struct summary *sum, struct summary_head head)
{
    struct address_secret secret;

    /* Addresses may have been stored before they were turned off. */
    if (!head.has_addresses)
        body->failed |= !address_secret_make(&secret) || !addresses_hide(sum, &secret);
    for (unsigned half = 0; !body->failed && half < (head.has_detail ? HALF_COUNT : HALF_DETAIL);
         half++)
        summary_frame_add(body, sum, half, head);
}

/* A slice's number, from 1, is in the place of its segment. */
void write_sum(const struct output_context *context, struct job *job)
{
    struct summary_head head = {.id = (uint64_t)clock_now().wall_ns,
                                .has_detail =
                                    job->page.with_detail &&
                                    (question_needs(&job->question).tables & RANK_DETAIL_TABLES),
                                .has_addresses = job->page.with_addresses};
    struct gathered side = {0};

    job->body.failed |= !own_history_gather(context, &job->question, &side.summary,
                                            job->question.is_compared ? &side.slices : NULL);
    add_header(&job->body);
    add_sum(&job->body, &side.summary, head);
    for (size_t i = 0; i < side.slices.count; i++) {
        head.id++;
        head.segment++;
        if (side.slices.items[i].sampler_count)
            add_sum(&job->body, &side.slices.items[i], head);
    }
    gathered_free(&side);
}

void write_page(const struct output_context *context, struct job *job)
{
    struct notes notes = {0};
    struct history *history = own_history_open(context, RANK_ALL_TABLES, &notes);
    int64_t next_ns = 0;

    add_header(&job->body);
    job->body.failed |=
        !history || notes.warning_count || history_copy(history, &job->page, &job->body, &next_ns);
    history_free(history);
    notes_free(&notes);
    if (!next_ns)
        return;

    char text[48];
    int length = snprintf(text, sizeof(text), SAVED_NEXT_PAGE_KEY "%" PRId64 "\r\n", next_ns);
    struct frame *last = frame_of_bytes(FRAME_FLAG_TRAILERS, text, (size_t)length);

    job->body.failed |= !last;
    if (last)
        buffer_add(&job->body, last->bytes, last->size);
    frame_unref(last);
}

void write_later_summaries(const struct output_context *context, struct job *job)
{
    struct summary_cursor cursor = {context, job->page, .place = job->place};
    struct publisher_range range = publisher_range(context->publisher);
    struct frame *host = stream_host_frame(context, &range, false);
    int err = host ? 0 : -ENOMEM;

    add_header(&job->body);
    if (host)
        buffer_add(&job->body, host->bytes, host->size);
    while (!err && job->body.size < job->page.bytes)
        err = summary_cursor_next(&cursor, &job->body);
    job->body.failed |= err && err != -ENODATA;
    summary_cursor_free(&cursor);
    frame_unref(host);
}
