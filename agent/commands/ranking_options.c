#include "agent/commands/ranking_options.h"

#include <stdio.h>
#include <stdlib.h>

#include "agent/analysis/profile.h"
#include "agent/render/ranking_folded.h"
#include "agent/render/ranking_json.h"
#include "agent/render/ranking_pprof.h"
#include "agent/render/ranking_text.h"
#include "config/units.h"

#define SHOWN_AS_TEXT 30
#define SHOWN_AS_JSON 1000

static enum ranking_format format_of(const struct ranking_options *options)
{
    if (strcmp(options->format, "folded") == 0)
        return RANKING_FOLDED;
    if (strcmp(options->format, "pprof") == 0)
        return RANKING_PPROF;
    if (!options->by)
        return RANKING_NONE;
    return strcmp(options->format, "json") == 0 ? RANKING_JSON : RANKING_TEXT;
}

int ranking_request_parse(struct ranking_request *request, const struct ranking_options *options)
{
    enum ranking_format format = format_of(options);
    enum rank_by by = options->by ? rank_by_find(options->by) : BY_STACK;
    uint64_t limit = format == RANKING_TEXT   ? SHOWN_AS_TEXT
                     : format == RANKING_JSON ? SHOWN_AS_JSON
                                              : UINT32_MAX;

    if (options->by && strcmp(options->format, "prometheus") == 0)
        return command_fail(EXIT_USAGE, "--by prints text or json; leave it out for metrics");
    if (format >= RANKING_FOLDED && by != BY_STACK)
        return command_fail(EXIT_USAGE, "--format=%s prints stacks; leave --by out",
                            options->format);
    if (options->limit && (format == RANKING_NONE || format == RANKING_PPROF))
        return command_fail(
            EXIT_USAGE, "--limit counts the rows of a ranking; add --by, and print text or json");
    if (options->limit && (!quantity_count.parse(options->limit, &limit) || !limit))
        return command_fail(EXIT_USAGE, "--limit: expected a number of rows, not \"%s\"",
                            options->limit);

    *request = (struct ranking_request){format, {by, SELECT_ALL, limit, true}, BIT(RANK_GROUPS)};
    request->query.selection.sampler = options->sampler;
    if (format == RANKING_PPROF)
        request->tables |= profile_tables(&request->query.selection);
    else if (format != RANKING_NONE)
        request->tables |= rank_query_needs(&request->query).tables;
    return EXIT_SUCCESS;
}

json_t *ranking_request_json(const struct ranking_request *request, const struct summary *summary)
{
    json_t *top = ranking_json(summary, &request->query);

    json_object_del(top, "start");
    json_object_del(top, "end");
    return top;
}

void ranking_request_write(const struct ranking_request *request, const struct summary *summary,
                           struct buffer *out)
{
    if (request->format == RANKING_PPROF) {
        ranking_write_pprof(summary, &request->query.selection, out);
        return;
    }

    json_t *top = ranking_request_json(request, summary);
    struct buffer warnings = {0};

    out->failed |= !top;
    if (request->format == RANKING_FOLDED) {
        ranking_write_folded(top, out);
        ranking_write_warnings(top, "ibs_exporter: warning: ", &warnings);
        fputs(buffer_text(&warnings), stderr);
    } else {
        ranking_write_text(top, out);
    }
    buffer_free(&warnings);
    json_decref(top);
}
