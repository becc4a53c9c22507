#include "agent/serve/http/question_jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "agent/render/ranking_json.h"
#include "agent/render/ranking_pprof.h"
#include "agent/render/summary_json.h"
#include "agent/serve/query/answer.h"
#include "agent/store/addresses.h"
#include "agent/wire/saved_stream.h"

/* A folder that cannot be read is only a warning. NULL if there is no memory. */
static struct history *open_history(const struct output_context *context, unsigned tables,
                                    struct notes *notes)
{
    const struct storage_state *storage = context->storage;
    struct history *history = history_new();

    if (!history || minutes_lend(context->minutes, history, tables)) {
        history_free(history);
        return NULL;
    }
    if (!storage->has_lock)
        return history;

    int err = -ETIMEDOUT;

    if (!storage_is_stalled(storage, clock_now().monotonic_ns)) {
        int folder = open(storage->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

        err = folder < 0 ? -errno : history_add_folder(history, folder, storage->path);
    }
    if (!err || err == -ENODATA ||
        notes_warn(notes,
                   "The history folder cannot be read (%s), so only the minutes in memory count.",
                   strerror(-err)))
        return history;
    history_free(history);
    return NULL;
}

/* Free the summary either way. */
static bool gather(struct summary *sum, const struct output_context *context, struct job *job)
{
    struct notes notes = {0};
    struct history *history = open_history(context, question_needs(&job->question).tables, &notes);
    bool is_whole = history &&
                    answer_gather(sum, &job->question,
                                  &(struct answer_sources){history, .is_live = true}) == 0 &&
                    notes_merge(&sum->notes, &notes);

    sum->host.is_replay |= context->run->host.is_replay;
    history_free(history);
    notes_free(&notes);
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

void write_sum(const struct output_context *context, struct job *job)
{
    struct summary_head head = {.has_detail =
                                    question_needs(&job->question).tables & RANK_DETAIL_TABLES,
                                .has_addresses = job->page.with_addresses};
    struct address_secret secret;
    struct summary sum = {0};

    /* Addresses may have been stored before they were turned off. */
    if (gather(&sum, context, job) && !head.has_addresses)
        job->body.failed = !address_secret_make(&secret) || !addresses_hide(&sum, &secret);
    head.id = (uint64_t)clock_now().wall_ns;
    add_header(&job->body);
    for (unsigned half = 0;
         !job->body.failed && half < (head.has_detail ? HALF_COUNT : HALF_DETAIL); half++)
        summary_frame_add(&job->body, &sum, half, head);
    summary_free(&sum);
}

void write_page(const struct output_context *context, struct job *job)
{
    struct notes notes = {0};
    struct history *history = open_history(context, RANK_ALL_TABLES, &notes);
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
