#include "agent/serve/query/question.h"

#include <inttypes.h>

#include "agent/analysis/findings/examination.h"
#include "agent/analysis/profile.h"
#include "agent/base/text.h"
#include "config/units.h"

const char *subject_name(unsigned subject)
{
    if (subject < BY_COUNT)
        return rank_by_names[subject];
    if (subject == SUBJECT_FINDINGS)
        return "findings";
    return subject == SUBJECT_SUMMARY ? "summary" : "profile";
}

unsigned subject_find(const char *name)
{
    unsigned subject = 0;

    while (subject < SUBJECT_COUNT && strcmp(name, subject_name(subject)) != 0)
        subject++;
    return subject;
}

static bool parse_id(const char *name, const char *text, uint64_t most, int32_t *id,
                     struct buffer *problem)
{
    uint64_t number;

    if (text && quantity_count.parse(text, &number) && number <= most)
        *id = (int32_t)number;
    else if (text)
        buffer_printf(problem, "%s: expected a whole number", name);
    return !problem->size && !problem->failed;
}

bool question_parse(struct question *question, unsigned subject, bool is_compared,
                    const struct question_texts *texts, int64_t now_wall_ns, struct buffer *problem)
{
    struct selection *selection = &question->query.selection;

    *question = (struct question){
        subject, .query = {subject < BY_COUNT ? subject : BY_STACK, .selection = SELECT_ALL},
        .is_compared = is_compared};
    selection->sampler = texts->sampler;
    selection->cgroup = texts->cgroup;
    selection->group = texts->group;
    selection->process = texts->process;
    selection->host = texts->host;
    if (!time_range_parse(&question->times, texts->start, texts->end, texts->at, now_wall_ns,
                          problem) ||
        !parse_id("pid", texts->pid, INT32_MAX, &selection->pid, problem) ||
        !parse_id("cpu_node", texts->cpu_node, INT16_MAX, &selection->cpu_node, problem))
        return false;
    if (is_compared && subject == BY_CACHELINE) {
        buffer_add_text(problem, "by: cache lines have no names to match by; compare by data");
        return false;
    }
    if (is_compared && subject == BY_HOST) {
        buffer_add_text(problem, "by: compare hosts with `host` and `baseline.host`");
        return false;
    }
    if (!selection_picks_processes(selection) ||
        (subject != BY_CGROUP && (subject != SUBJECT_SUMMARY || is_compared)))
        return true;
    buffer_printf(problem,
                  "%s: groups and nodes are not counted for one process; choose another `by`",
                  selection->pid ? "pid" : "process");
    return false;
}

struct selection question_needs(const struct question *question)
{
    const struct selection *asked = &question->query.selection;
    struct selection needs =
        question->subject < BY_COUNT ? rank_query_needs(&question->query) : *asked;

    if (question->subject >= BY_COUNT)
        needs.tables = question->subject == SUBJECT_PROFILE ? profile_tables(asked) : 0;
    if (!question->is_compared && question->subject != SUBJECT_FINDINGS)
        return needs;

    /* Ops are counted for groups and for nodes, and a selection of both or of processes drops them.
     */
    needs.tables |= BIT(RANK_GROUPS) | BIT(rank_table_of_tenants(asked));
    needs.process = NULL;
    needs.pid = 0;
    needs.cpu_node = ANY_NODE;
    if (question->subject != SUBJECT_FINDINGS)
        return needs;
    needs.tables = question->is_baseline ? needs.tables : FINDING_TABLES;
    needs.is_detail_optional = true;
    return selection_of_everyone(&needs);
}

bool question_needs_detail(const struct question *question)
{
    return question->subject == SUBJECT_FINDINGS
               ? selection_picks_processes(&question->query.selection)
               : question_needs(question).tables & RANK_DETAIL_TABLES;
}

static void add_bound(struct buffer *url, const char *name, struct time_bound bound, int64_t now_ns)
{
    if (bound.kind == BOUND_WALL)
        buffer_printf(url, "&%s=%" PRId64 ".%03d", name, bound.ns / NS_PER_SECOND,
                      (int)(bound.ns % NS_PER_SECOND / NS_PER_MS));
    else if (bound.kind)
        buffer_printf(url, "&%s=%s%" PRId64 "ms", name, bound.kind == BOUND_AGE ? "-" : "%2b",
                      (bound.kind == BOUND_AGE ? now_ns - bound.ns : bound.ns) / NS_PER_MS);
}

void question_add_to_url(const struct question *question, struct buffer *url)
{
    const struct selection *selection = &question->query.selection;
    const struct time_range *times = &question->times;

    buffer_printf(url, "?sum=%s", subject_name(question->subject));
    if (question->is_compared)
        buffer_printf(url, "&compared=%s", question->is_baseline ? "baseline" : "selection");
    add_bound(url, "start", times->start, times->now_wall_ns);
    add_bound(url, "end", times->end, times->now_wall_ns);
    text_add_parameter(url, "cgroup", selection->cgroup);
    text_add_parameter(url, "group", selection->group);
    text_add_parameter(url, "process", selection->process);
    text_add_parameter(url, "sampler", selection->sampler);
    text_add_parameter(url, "host", selection->host);
    if (selection->pid)
        buffer_printf(url, "&pid=%d", selection->pid);
    if (selection->cpu_node != ANY_NODE)
        buffer_printf(url, "&cpu_node=%d", selection->cpu_node);
}
