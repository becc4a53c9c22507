#include "agent/commands/ranking_options.h"

#include <stdio.h>
#include <stdlib.h>

#include "agent/base/clock.h"
#include "agent/render/provenance.h"
#include "agent/render/ranking_folded.h"
#include "agent/render/ranking_json.h"
#include "agent/render/ranking_pprof.h"
#include "agent/render/ranking_text.h"
#include "config/units.h"

#define SHOWN_AS_TEXT 30
#define SHOWN_AS_JSON 1000

/* The text of a summary is all about nodes, so for some tenants their ranking takes its place. */
static const char *by_of(const struct ranking_options *options)
{
    const struct question_texts *selection = &options->selection;

    if (!options->by && strcmp(options->format, "csv") == 0)
        return rank_by_names[selection->pid || selection->process ? BY_PROCESS : BY_CGROUP];
    if (options->by || strcmp(options->format, "text") != 0)
        return options->by;
    if (selection->pid || selection->process)
        return rank_by_names[BY_PROCESS];
    return selection->group || selection->cgroup ? rank_by_names[BY_CGROUP] : NULL;
}

static enum ranking_format format_of(const struct ranking_options *options)
{
    if (strcmp(options->format, "folded") == 0)
        return RANKING_FOLDED;
    if (strcmp(options->format, "pprof") == 0)
        return RANKING_PPROF;
    if (strcmp(options->format, "csv") == 0)
        return RANKING_CSV;
    if (!by_of(options))
        return RANKING_NONE;
    return strcmp(options->format, "json") == 0 ? RANKING_JSON : RANKING_TEXT;
}

int ranking_request_parse(struct ranking_request *request, const struct ranking_options *options)
{
    enum ranking_format format = format_of(options);
    unsigned by = by_of(options) ? subject_find(by_of(options)) : BY_STACK;
    uint64_t limit = format == RANKING_TEXT   ? SHOWN_AS_TEXT
                     : format == RANKING_JSON ? SHOWN_AS_JSON
                                              : UINT32_MAX;

    if (options->by && strcmp(options->format, "prometheus") == 0)
        return command_fail(EXIT_USAGE, "--by prints text or json; leave it out for metrics");
    if (format == RANKING_CSV && by == BY_CACHELINE)
        return command_fail(EXIT_USAGE, "cache lines make no flat rows; use --by=data, or JSON");
    if (format >= RANKING_FOLDED && by != BY_STACK)
        return command_fail(EXIT_USAGE, "--format=%s prints stacks; leave --by out",
                            options->format);
    if (options->limit && (format == RANKING_NONE || format == RANKING_PPROF))
        return command_fail(
            EXIT_USAGE, "--limit counts the rows of a ranking; add --by, and print text or json");
    if (options->limit && (!quantity_count.parse(options->limit, &limit) || !limit))
        return command_fail(EXIT_USAGE, "--limit: expected a number of rows, not \"%s\"",
                            options->limit);

    unsigned subject = format == RANKING_NONE    ? SUBJECT_SUMMARY
                       : format == RANKING_PPROF ? SUBJECT_PROFILE
                                                 : by;
    struct buffer problem = {0};
    int status = question_parse(&request->question, subject, false, &options->selection,
                                clock_now().wall_ns, &problem)
                     ? EXIT_SUCCESS
                     : command_fail(EXIT_USAGE, "--%s", buffer_text(&problem));

    buffer_free(&problem);
    request->format = format;
    request->question.query.limit = limit;
    request->question.query.shows_addresses = true;
    request->tables = BIT(RANK_GROUPS) | question_needs(&request->question).tables;
    return status;
}

json_t *ranking_request_json(const struct ranking_request *request, const struct summary *summary)
{
    return ranking_json(summary, &request->question.query);
}

void ranking_request_write(const struct ranking_request *request, const struct summary *summary,
                           struct buffer *out)
{
    if (request->format == RANKING_PPROF) {
        ranking_write_pprof(summary, &request->question.query.selection, out);
        return;
    }

    json_t *top = ranking_request_json(request, summary);
    struct buffer warnings = {0};

    out->failed |= !top;
    if (request->format == RANKING_FOLDED) {
        ranking_write_folded(top, out);
        provenance_write_warnings(top, "ibs_exporter: warning: ", &warnings);
        fputs(buffer_text(&warnings), stderr);
        out->failed |= warnings.failed;
    } else {
        ranking_write_text(top, out);
    }
    buffer_free(&warnings);
    json_decref(top);
}
