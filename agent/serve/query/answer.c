#include "agent/serve/query/answer.h"

#include <errno.h>

#include "agent/analysis/matching.h"
#include "agent/base/clock.h"
#include "collectors/base/nearest.h"

#define ROW_LIMIT 65536
/* Less than this is the minute that is still open, or a restart. */
#define LEAST_WARNED_NS (2 * NS_PER_MINUTE)

/* Before the first window there may be samplers, whose counts must then grow to fit it. */
static int add_empty_topology(struct summary *sum)
{
    struct topology *topology = topology_new(NULL);
    int err = topology ? summary_add_topology(sum, topology) : -ENOMEM;

    topology_unref(topology);
    return err;
}

static int gather(struct summary *sum, struct slices *slices, struct selection selection,
                  const struct answer_sources *sources, const struct selection *ranks_hosts)
{
    *sum = (struct summary){.row_limit = ROW_LIMIT, .ranks_hosts = ranks_hosts};

    int err = sources->archive ? archive_sum(sources->archive, &selection, sum, slices)
                               : history_sum(sources->history, &selection, sum, slices);

    selection.start_wall_ns = INT64_MIN;
    selection.end_wall_ns = INT64_MAX;
    if (!err && sources->rest)
        err = summary_merge_selected(sum, sources->rest, &selection);
    if (!err && !sum->topology)
        err = add_empty_topology(sum);
    return !err && sum->host.is_several ? summary_forget_nodes(sum) : err;
}

static bool say_what_is_held(struct notes *notes)
{
    return notes->newest_wall_ns
               ? notes_warn(notes, "What is held runs from %s.",
                            clock_span(notes->oldest_wall_ns, notes->newest_wall_ns).text)
               : notes_warn(notes, "Nothing at all is held yet.");
}

static bool explain_time(struct notes *notes, const struct selection *asked)
{
    int64_t start_ns = asked->start_wall_ns, end_ns = asked->end_wall_ns;
    const char *where = end_ns <= notes->oldest_wall_ns ? "before the oldest minute"
                        : start_ns >= notes->newest_wall_ns
                            ? "after the newest minute"
                            : "in a gap, as when the agent was not running";

    /* The other warnings give the cause. */
    if (!notes->newest_wall_ns || (notes->warning_count && end_ns > notes->oldest_wall_ns &&
                                   start_ns < notes->newest_wall_ns))
        return say_what_is_held(notes);
    return notes_warn(notes, "Nothing is held for %s, which is %s.",
                      start_ns < 0 || end_ns == INT64_MAX ? "that time"
                                                          : clock_span(start_ns, end_ns).text,
                      where) &&
           say_what_is_held(notes);
}

static bool is_empty(const struct summary *sum, const struct answer_sources *sources)
{
    return !sum->host.is_known || (!sum->end_wall_ns && !sources->rest_has_no_times);
}

static int offer_host(void *nearest, const struct archived_host *host)
{
    nearest_offer(nearest, host->name, strlen(host->name));
    return 0;
}

int answer_explain_host(struct archive_reader *archive, const char *pattern, struct notes *notes)
{
    struct nearest nearest = {.typed = pattern};
    int err = archive_visit(archive, NULL, offer_host, &nearest);

    if (err)
        return err;
    return notes_warn(notes, "No host of the archive matches \"%s\". The nearest names are: %s.",
                      pattern, nearest_list(&nearest).text)
               ? 0
               : -ENOMEM;
}

/* It gathers again, this time everyone, to find the nearest names. */
static int explain_miss(struct summary *sum, const struct selection *asked,
                        const struct answer_sources *sources)
{
    struct selection all = selection_of_everyone(asked);
    struct summary everyone;

    if (sources->archive && asked->host && !sum->notes.newest_wall_ns)
        return answer_explain_host(sources->archive, asked->host, &sum->notes);
    if (sum->host.is_several && asked->cpu_node != ANY_NODE)
        return notes_warn(&sum->notes, "Each host has its own node %d, so choose one host too.",
                          asked->cpu_node)
                   ? 0
                   : -ENOMEM;
    all.sampler = NULL;
    all.host = sources->archive ? all.host : NULL;
    all.tables = BIT(RANK_GROUPS) | BIT(rank_table_of_tenants(asked));

    int err = gather(&everyone, NULL, all, sources, NULL);
    bool is_said = !err;

    if (!err && !is_empty(sum, sources))
        is_said = matching_explain(&everyone, asked, &sum->notes);
    else if (!err && !sources->archive && asked->host && !sum->host.is_known &&
             (everyone.host.is_known || sources->rest))
        is_said = notes_warn(&sum->notes, "No host of that time matches \"%s\".%s%s", asked->host,
                             everyone.host.is_known ? " It is of " : "", everyone.host.name);
    else if (!err)
        is_said = explain_time(&sum->notes, asked);
    summary_free(&everyone);
    return err ? err : is_said ? 0 : -ENOMEM;
}

static bool explain_doubt(struct notes *notes, const char *doubt)
{
    struct notes held = {.oldest_wall_ns = notes->oldest_wall_ns,
                         .newest_wall_ns = notes->newest_wall_ns,
                         .matches_nothing = true};

    notes_free(notes);
    *notes = held;
    return notes_warn(notes, "%s", doubt) && say_what_is_held(notes);
}

static bool explain_edges(struct summary *sum, const struct question *question)
{
    const struct rank_query *query = &question->query;
    int64_t now_ns = question->times.now_wall_ns;
    int64_t end_ns = query->asked_end_ns < now_ns ? query->asked_end_ns : now_ns;

    return !question->times.start.kind || !end_ns || !sum->end_wall_ns ||
           (sum->start_wall_ns - query->asked_start_ns < LEAST_WARNED_NS &&
            end_ns - sum->end_wall_ns < LEAST_WARNED_NS) ||
           notes_warn(&sum->notes, "Only part of %s is held.",
                      clock_span(query->asked_start_ns, end_ns).text);
}

static int select_times(struct question *question, const struct answer_sources *sources,
                        struct selection *needs)
{
    int64_t oldest_ns = 0, newest_ns = 0;
    int err = sources->archive ? archive_span(sources->archive, needs->host, &oldest_ns, &newest_ns)
                               : history_span(sources->history, &oldest_ns, &newest_ns);
    const struct notes *rest = sources->rest ? &sources->rest->notes : NULL;

    time_range_select(&question->times, newest_ns || !rest ? oldest_ns : rest->oldest_wall_ns,
                      sources->is_live, needs);
    if (needs->start_wall_ns >= 0 && needs->end_wall_ns < INT64_MAX &&
        !sources->rest_has_no_times) {
        question->query.asked_start_ns = needs->start_wall_ns;
        question->query.asked_end_ns = needs->end_wall_ns;
    }
    return err;
}

int answer_gather(struct summary *sum, struct slices *slices, struct question *question,
                  const struct answer_sources *sources)
{
    struct selection *selection = &question->query.selection, needs = question_needs(question);
    const struct selection *ranks_hosts = question->subject == BY_HOST ? selection : NULL;
    int err = select_times(question, sources, &needs);

    if (!err)
        err = gather(sum, slices, needs, sources, ranks_hosts);
    if (err || question->times.doubt[0])
        return err ? err : explain_doubt(&sum->notes, question->times.doubt) ? 0 : -ENOMEM;

    /* Another source, such as an agent, may have said already why it has nothing. */
    bool is_explained = sum->notes.matches_nothing;
    struct selection asked = *selection;

    matching_settle_group(selection, sum);
    sum->notes.matches_nothing = is_empty(sum, sources) || !matching_finds(sum, selection) ||
                                 (is_explained && sources->rest_has_no_times && !sum->end_wall_ns);
    asked.start_wall_ns = needs.start_wall_ns;
    asked.end_wall_ns = needs.end_wall_ns;
    if (sum->notes.matches_nothing)
        return is_explained ? 0 : explain_miss(sum, &asked, sources);
    /* Neither a summary nor a row of a host can be narrowed later. */
    if ((question->subject == SUBJECT_SUMMARY || ranks_hosts) && !question->is_compared &&
        selection->group_is_exact && strpbrk(selection->group, "*?[")) {
        needs.group_is_exact = true;
        summary_free(sum);
        err = gather(sum, NULL, needs, sources, ranks_hosts);
    }
    if (!err && sum->host.is_several && question->subject == SUBJECT_SUMMARY &&
        !question->is_compared &&
        !notes_warn(&sum->notes, "These are several hosts, so no figure is by node. Rank them with "
                                 "--by=host, or choose one with --host."))
        err = -ENOMEM;
    return err ? err : sources->rest_is_answer || explain_edges(sum, question) ? 0 : -ENOMEM;
}
