#include "agent/serve/http/ranking_routes.h"

#include <stdlib.h>

#include "agent/analysis/profile.h"
#include "agent/base/clock.h"
#include "agent/net/auth.h"
#include "agent/render/ranking_json.h"
#include "agent/render/ranking_pprof.h"
#include "config/units.h"

#define USUAL_RANGE_NS (5 * NS_PER_MINUTE)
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

static bool take_time(const struct http_request *request, const char *name, int64_t now_ns,
                      int64_t *wall_ns)
{
    const char *text = argument(request, name);
    uint64_t ago_ns;

    if (!text || *text != '-')
        return !text || clock_parse(text, wall_ns);
    if (!quantity_duration.parse(text + 1, &ago_ns) || ago_ns > (uint64_t)now_ns)
        return false;
    *wall_ns = now_ns - (int64_t)ago_ns;
    return true;
}

/* Returns what is wrong, or NULL. */
static const char *parse_query(const struct http_request *request, struct rank_query *query)
{
    const char *by = argument(request, "by");
    struct selection *selection = &query->selection;
    int64_t now_ns = clock_now().wall_ns;
    uint64_t pid = 0, node = UINT64_MAX, limit = USUAL_ROWS;

    *query = (struct rank_query){.selection = SELECT_ALL,
                                 .shows_addresses = request->config->detail.addresses};
    selection->end_wall_ns = now_ns;
    selection->sampler = argument(request, "sampler");
    selection->cgroup = argument(request, "cgroup");
    selection->group = argument(request, "group");
    query->by = by ? rank_by_find(by) : BY_CGROUP;
    if (query->by == BY_COUNT)
        return "by: expected cgroup, process, symbol, line, data, stack or cacheline\n";
    if (!take_time(request, "start", now_ns, &selection->start_wall_ns) ||
        !take_time(request, "end", now_ns, &selection->end_wall_ns))
        return "start and end: expected Unix seconds, a time such as 2026-03-01T03:12:00Z, or one "
               "such as -10m\n";
    if (selection->start_wall_ns == INT64_MIN)
        selection->start_wall_ns = selection->end_wall_ns - USUAL_RANGE_NS;
    if (selection->start_wall_ns > selection->end_wall_ns)
        return "start is after end; swap them\n";
    /* A single moment stands for its minute. */
    selection->end_wall_ns += selection->start_wall_ns == selection->end_wall_ns;
    if (!take_number(request, "pid", INT32_MAX, &pid) ||
        !take_number(request, "cpu_node", INT16_MAX, &node) ||
        !take_number(request, "limit", MAX_ROWS, &limit))
        return "pid, cpu_node and limit: expected a whole number, for limit at most 1000\n";
    selection->pid = (int32_t)pid;
    selection->cpu_node = node == UINT64_MAX ? ANY_NODE : (int32_t)node;
    query->limit = limit;
    return NULL;
}

/* Every request that gets this far has passed whatever check there is. */
static const char *why_no_detail(const struct http_request *request)
{
    const struct output_context *output_context = request->output_context;

    if (!output_context->first_config->detail.enabled)
        return "processes, symbols and cache lines are not kept; set attribution.detail.enabled, "
               "and require a password or a client certificate with --web.config.file\n";
    return auth_authenticates(output_context->auth, request->tls_settings)
               ? NULL
               : "processes, symbols and cache lines are only for authenticated clients; require a "
                 "password or a client certificate with --web.config.file\n";
}

/* The first time hands the job to the worker, and the second replies. */
static enum MHD_Result reply_through_worker(const struct http_request *request, struct job wanted,
                                            const char *content_type)
{
    struct job *job = &request->state->job;

    if (job->is_done)
        return reply_with_body(request->exchange, MHD_HTTP_OK, &job->body,
                               HEADERS("Content-Type", content_type, "Cache-Control", "no-store"));
    *job = wanted;
    job->connection = request->exchange->connection;
    return worker_take(request->worker, job)
               ? MHD_YES
               : reply_with_text(request->exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
                                 "too many rankings are waiting; try again later\n");
}

static void write_top(const struct output_context *context, struct job *job)
{
    struct selection needs = rank_query_needs(&job->query);
    struct summary summary = {0};
    json_t *top = minutes_sum(context->minutes, &needs, &summary)
                      ? ranking_json(&summary, &job->query)
                      : NULL;
    char text[CLOCK_TEXT_SIZE];
    int64_t oldest_ns;

    if (minutes_oldest(context->minutes, &oldest_ns))
        top = json_put(top, "oldest", json_string(clock_format(oldest_ns, text)));
    json_add_to(&job->body, json_put(top, "replay", json_boolean(context->run->host.is_replay)));
    summary_free(&summary);
}

static void write_profile(const struct output_context *context, struct job *job)
{
    struct selection selection = job->query.selection;
    struct summary summary = {0};

    selection.tables = profile_tables(&selection);
    job->body.failed = job->capture ? !minutes_sum_capture(context->minutes, job->capture, &summary)
                                    : !minutes_sum(context->minutes, &selection, &summary);
    ranking_write_pprof(&summary, &selection, &job->body);
    summary_free(&summary);
}

enum MHD_Result serve_top(const struct http_request *request, const struct snapshot *snapshot)
{
    struct rank_query query;
    const char *misuse = parse_query(request, &query);
    const char *refusal = query.by == BY_CGROUP ? NULL : why_no_detail(request);

    (void)snapshot;
    if (!misuse && query.by == BY_CGROUP && query.selection.pid)
        misuse = "pid: groups are not ranked for one process; choose another `by`\n";
    if (misuse)
        return reply_with_text(request->exchange, MHD_HTTP_BAD_REQUEST, misuse);
    if (query.by == BY_CGROUP && !request->config->cgroups.enabled)
        refusal = "cgroups are not counted; set attribution.cgroups.enabled\n";
    if (!refusal && query.by == BY_STACK &&
        !request->output_context->first_config->detail.stack_depth)
        refusal = "call stacks are not kept; set attribution.detail.stack_depth\n";
    if (refusal)
        return reply_with_text(request->exchange, MHD_HTTP_FORBIDDEN, refusal);
    return reply_through_worker(request, (struct job){write_top, .query = query},
                                "application/json");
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
    const char *refusal = why_no_detail(request);
    struct profile_capture *capture = &request->state->capture;
    struct minutes *minutes = request->output_context->minutes;
    struct instant now = clock_now();
    struct rank_query query;
    const char *misuse = parse_query(request, &query);
    uint64_t seconds = 0;

    (void)snapshot;
    if (!take_number(request, "seconds", MAX_CAPTURE_SECONDS, &seconds) ||
        (argument(request, "seconds") &&
         (!seconds || argument(request, "start") || argument(request, "end"))))
        misuse = "seconds: expected 1 to 300, without start and end\n";
    else if (seconds && seconds * NS_PER_SECOND < request->config->window_ns)
        misuse = "seconds: samples come a window at a time, so ask for at least one\n";
    if (misuse || refusal)
        return reply_with_text(request->exchange,
                               misuse ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_FORBIDDEN,
                               misuse ? misuse : refusal);
    if (seconds && !capture->id) {
        *capture = (struct profile_capture){0, now.wall_ns,
                                            now.monotonic_ns + (int64_t)seconds * NS_PER_SECOND};
        capture->id = minutes_begin_capture(
            minutes, now.wall_ns, now.wall_ns + (int64_t)seconds * NS_PER_SECOND, capture->end_ns);
        if (!capture->id)
            return reply_with_text(request->exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
                                   "too many profiles are being captured; try again later\n");
    }
    if (seconds && now.monotonic_ns < capture->end_ns + SETTLE_NS)
        return wait_for_capture(request);
    if (seconds) {
        query.selection.start_wall_ns = capture->start_wall_ns;
        query.selection.end_wall_ns = capture->start_wall_ns + (int64_t)seconds * NS_PER_SECOND;
    }
    return reply_through_worker(request, (struct job){write_profile, query, .capture = capture->id},
                                "application/octet-stream");
}
