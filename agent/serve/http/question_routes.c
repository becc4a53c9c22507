#include "agent/serve/http/question_routes.h"

#include <stdlib.h>
#include <string.h>

#include "agent/base/text.h"
#include "agent/serve/http/question_jobs.h"
#include "config/units.h"

#define PAGE_BYTES ((size_t)4 * 1024 * 1024)
#define USUAL_ROWS 20
#define MAX_ROWS 1000
#define MAX_CAPTURE_SECONDS 300
/* For the last window to be ranked. */
#define SETTLE_NS (100 * NS_PER_MS)

/* NULL if it is missing or empty, as a form leaves it. */
static const char *argument(const struct http_request *request, const char *name)
{
    const char *value =
        MHD_lookup_connection_value(request->exchange->connection, MHD_GET_ARGUMENT_KIND, name);

    return value && *value ? value : NULL;
}

/* Each leaves its result alone if the argument is missing. */
static bool take_number(const struct http_request *request, const char *name, uint64_t most,
                        uint64_t *number)
{
    const char *text = argument(request, name);

    return !text || (quantity_count.parse(text, number) && *number <= most);
}

/* NULL if this client may have names of processes, code and data. */
static const char *why_no_detail(const struct http_request *request)
{
    unsigned reach = request->output_context->first_config->detail.enabled;

    if (reach == DETAIL_OFF)
        return "names of processes, code and data are not kept; set attribution.detail.enabled\n";
    if (request->client == CLIENT_LOCAL ||
        (request->client == CLIENT_AUTHENTICATED && reach == DETAIL_SERVED))
        return NULL;
    return reach == DETAIL_LOCAL
               ? "names of processes, code and data are only for root and the agent's group, with "
                 "`ibs_exporter report` or `view` on the host; attribution.detail.enabled: true "
                 "also serves "
                 "them to clients that authenticate\n"
               : "names of processes, code and data are only for authenticated clients; require a "
                 "password or a client certificate with --web.config.file, and keep this route out "
                 "of web.open_routes\n";
}

static const char *why_refused(const struct http_request *request, const struct question *question)
{
    if (question->subject == BY_CGROUP && !request->config->cgroups.enabled)
        return "cgroups are not counted; set attribution.cgroups.enabled\n";
    if (!question_needs_detail(question))
        return NULL;
    if (why_no_detail(request))
        return why_no_detail(request);
    return question->subject == BY_STACK &&
                   !request->output_context->first_config->detail.stack_depth
               ? "call stacks are not kept; set attribution.detail.stack_depth\n"
               : NULL;
}

/* False once it has replied, with that result. */
static bool take_question(const struct http_request *request, unsigned subject, struct job *job,
                          enum MHD_Result *result)
{
    const struct question_texts texts = {
        argument(request, "start"),  argument(request, "end"),      argument(request, "at"),
        argument(request, "cgroup"), argument(request, "group"),    argument(request, "process"),
        argument(request, "pid"),    argument(request, "cpu_node"), argument(request, "sampler"),
        argument(request, "host")};
    const struct baseline_texts baseline = {
        argument(request, "baseline.start"), argument(request, "baseline.end"),
        argument(request, "baseline.at"),    argument(request, "baseline.offset"),
        argument(request, "baseline.group"), argument(request, "baseline.host")};
    int64_t now_wall_ns = clock_now().wall_ns;
    struct buffer problem = {0};
    uint64_t limit = USUAL_ROWS;

    if (!take_number(request, "limit", MAX_ROWS, &limit))
        buffer_add_text(&problem, "limit: expected a whole number, at most 1000");
    if (problem.size ||
        !question_parse(&job->question, subject, job->question.is_compared, &texts, now_wall_ns,
                        &problem) ||
        !baseline_parse(&job->baseline, &baseline, now_wall_ns, &problem)) {
        buffer_add_text(&problem, "\n");
        *result = reply_with_body(request->exchange, MHD_HTTP_BAD_REQUEST, &problem,
                                  HEADERS("Content-Type", "text/plain; charset=utf-8"));
        return false;
    }

    const char *refusal = why_refused(request, &job->question);

    job->question.is_baseline =
        argument(request, "compared") && strcmp(argument(request, "compared"), "baseline") == 0;
    job->question.query.limit = limit;
    job->page.with_detail = !why_no_detail(request);
    job->question.query.shows_addresses = job->page.with_addresses =
        request->config->detail.addresses;
    if (refusal)
        *result = reply_with_text(request->exchange, MHD_HTTP_FORBIDDEN, refusal);
    return !refusal;
}

/* The first time hands the job to the worker, and the second replies. */
static enum MHD_Result reply_through_worker(const struct http_request *request, struct job wanted,
                                            const char *content_type)
{
    struct job *job = &request->state->job;

    if (job->is_done)
        return reply_with_body(
            request->exchange, job->status ? job->status : MHD_HTTP_OK, &job->body,
            HEADERS("Content-Type",
                    job->status > MHD_HTTP_OK ? "text/plain; charset=utf-8" : content_type,
                    "Cache-Control", "no-store"));
    *job = wanted;
    job->connection = request->exchange->connection;
    return worker_take(request->worker, job)
               ? MHD_YES
               : reply_with_text(request->exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
                                 "too many rankings are waiting; try again later\n");
}

static enum MHD_Result serve_question(const struct http_request *request, unsigned subject,
                                      struct job job, const char *content_type)
{
    enum MHD_Result result;

    return take_question(request, subject, &job, &result)
               ? reply_through_worker(request, job, content_type)
               : result;
}

enum MHD_Result serve_top(const struct http_request *request, const struct snapshot *snapshot)
{
    const char *by = argument(request, "by");
    unsigned subject = by ? subject_find(by) : BY_CGROUP;

    (void)snapshot;
    if (subject >= BY_COUNT)
        return reply_with_text(
            request->exchange, MHD_HTTP_BAD_REQUEST,
            "by: expected cgroup, process, symbol, line, data, stack, cacheline or host\n");
    return serve_question(request, subject, (struct job){.write = write_top}, "application/json");
}

enum MHD_Result serve_summary(const struct http_request *request, const struct snapshot *snapshot)
{
    (void)snapshot;
    return serve_question(request, SUBJECT_SUMMARY, (struct job){.write = write_summary},
                          "application/json");
}

enum MHD_Result serve_overview(const struct http_request *request, const struct snapshot *snapshot)
{
    const char *windows = argument(request, "windows");

    (void)snapshot;
    if (windows && strcmp(windows, "latest") != 0)
        return reply_with_text(request->exchange, MHD_HTTP_BAD_REQUEST,
                               "windows: expected latest\n");
    return serve_question(request, SUBJECT_SUMMARY,
                          (struct job){write_overview, .is_of_latest_windows = windows != NULL},
                          "application/json");
}

enum MHD_Result serve_timeline(const struct http_request *request, const struct snapshot *snapshot)
{
    (void)snapshot;
    return serve_question(request, SUBJECT_SUMMARY, (struct job){.write = write_timeline},
                          "application/json");
}

static enum MHD_Result add_parameter(void *path, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    (void)kind;
    text_add_parameter(path, name, value);
    return MHD_YES;
}

/* The names of the parameters have been checked. */
enum MHD_Result serve_forwarded(const struct http_request *request)
{
    struct job job = {.write = write_forwarded};

    if (!request->state->job.is_done) {
        buffer_printf(&job.body, "%s?", request->path);
        MHD_get_connection_values(request->exchange->connection, MHD_GET_ARGUMENT_KIND,
                                  add_parameter, &job.body);
    }
    return reply_through_worker(request, job, "application/json");
}

enum MHD_Result serve_diff(const struct http_request *request, const struct snapshot *snapshot)
{
    static const char *const names[] = {BASELINE_PARAMETERS};
    const char *by = argument(request, "by");
    bool has_baseline = false;

    (void)snapshot;
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        has_baseline |= argument(request, names[i]) != NULL;
    if (by && subject_find(by) >= BY_COUNT)
        return reply_with_text(request->exchange, MHD_HTTP_BAD_REQUEST,
                               "by: expected cgroup, process, symbol, line, data or stack\n");
    if (!has_baseline)
        return reply_with_text(
            request->exchange, MHD_HTTP_BAD_REQUEST,
            "say what to compare with, such as baseline.offset=1d or baseline.group=NAME\n");
    return serve_question(request, by ? subject_find(by) : SUBJECT_SUMMARY,
                          (struct job){write_comparison, .question.is_compared = true},
                          "application/json");
}

enum MHD_Result serve_explain(const struct http_request *request, const struct snapshot *snapshot)
{
    (void)snapshot;
    return serve_question(request, SUBJECT_FINDINGS,
                          (struct job){write_comparison, .question.is_compared = true},
                          "application/json");
}

static enum MHD_Result serve_later_summaries(const struct http_request *request, struct job job,
                                             int given)
{
    char *rest;

    job.write = write_later_summaries;
    job.place.id = strtoull(argument(request, "after"), &rest, 10);
    if (*rest == '.')
        job.place.end_wall_ns = strtoll(rest + 1, &rest, 10);
    if (*rest || given > 1)
        return reply_with_text(
            request->exchange, MHD_HTTP_BAD_REQUEST,
            "after: expected 0, or a summary's id and end as ID.NANOSECONDS, and nothing else\n");
    return reply_through_worker(request, job, "application/octet-stream");
}

enum MHD_Result serve_history(const struct http_request *request, const struct snapshot *snapshot)
{
    const char *sum = argument(request, "sum"), *page = argument(request, "page"),
               *compared = argument(request, "compared");
    int given =
        MHD_get_connection_values(request->exchange->connection, MHD_GET_ARGUMENT_KIND, NULL, NULL);
    char *rest = "";
    struct job job = {sum ? write_sum : write_page, .question.is_compared = compared != NULL,
                      .page = {page ? strtoll(page, &rest, 10) : 0, PAGE_BYTES,
                               !why_no_detail(request), request->config->detail.addresses}};

    (void)snapshot;
    if (argument(request, "after"))
        return serve_later_summaries(request, job, given);
    if (sum ? page || subject_find(sum) == SUBJECT_COUNT : *rest || given > (page != NULL))
        return reply_with_text(request->exchange, MHD_HTTP_BAD_REQUEST,
                               "expected either a page that the last one named, or a selection and "
                               "a sum: summary, profile, findings, or a value of `by`\n");
    return sum ? serve_question(request, subject_find(sum), job, "application/octet-stream")
               : reply_through_worker(request, job, "application/octet-stream");
}

/* The daemon asks again after each window. */
static enum MHD_Result wait_for_capture(const struct http_request *request)
{
    struct parking *parking = request->streams->parking;

    if (client_has_left(request->exchange->connection))
        return MHD_NO;
    pthread_mutex_lock(&parking->lock);

    bool is_parked =
        parking_park(parking, &request->state->parked, request->exchange->connection, FOR_WINDOW);

    pthread_mutex_unlock(&parking->lock);
    return is_parked
               ? MHD_YES
               : reply_with_text(request->exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "stopping\n");
}

enum MHD_Result serve_profile(const struct http_request *request, const struct snapshot *snapshot)
{
    struct profile_capture *capture = &request->state->capture;
    struct minutes *minutes = request->output_context->minutes;
    struct job job = {.write = write_profile};
    struct instant now = clock_now();
    const char *misuse = NULL;
    enum MHD_Result result;
    uint64_t seconds = 0;

    (void)snapshot;
    if (!take_number(request, "seconds", MAX_CAPTURE_SECONDS, &seconds) ||
        (argument(request, "seconds") && (!seconds || argument(request, "start") ||
                                          argument(request, "end") || argument(request, "at"))))
        misuse = "seconds: expected 1 to 300, without start, end and at\n";
    else if (seconds && seconds * NS_PER_SECOND < request->config->window_ns)
        misuse = "seconds: samples come a window at a time, so ask for at least one\n";
    if (misuse)
        return reply_with_text(request->exchange, MHD_HTTP_BAD_REQUEST, misuse);
    if (!take_question(request, SUBJECT_PROFILE, &job, &result))
        return result;
    if (seconds && !capture->id) {
        *capture = (struct profile_capture){0, now.monotonic_ns + (int64_t)seconds * NS_PER_SECOND};
        capture->id = minutes_begin_capture(
            minutes, now.wall_ns, now.wall_ns + (int64_t)seconds * NS_PER_SECOND, capture->end_ns);
        if (!capture->id)
            return reply_with_text(request->exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
                                   "too many profiles are being captured; try again later\n");
    }
    if (seconds && now.monotonic_ns < capture->end_ns + SETTLE_NS)
        return wait_for_capture(request);
    job.capture = capture->id;
    return reply_through_worker(request, job, "application/octet-stream");
}
