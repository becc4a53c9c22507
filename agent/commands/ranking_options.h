/* What `report` and `stat` share: the flags that ask for a ranking, and printing one. */
#pragma once

#include "agent/commands/command.h"
#include "agent/serve/query/question.h"

/* Each may be NULL, but for the format. */
struct ranking_options {
    const char *format, *by, *limit;
    struct question_texts selection;
};

/* clang-format off */
#define RANKING_FORMATS "text|json|prometheus|folded|pprof"
#define FLAGS_RANKING(member, formats) \
    {"format", FLAG_VALUE, OPTION(member) + offsetof(struct ranking_options, format), \
     formats, "how to print (text)", "text"}, \
    {"by", FLAG_VALUE, OPTION(member) + offsetof(struct ranking_options, by), RANK_BY_CHOICES, \
     .help = "rank these by load cycles, in place of the summary"}, \
    {"limit", FLAG_VALUE, OPTION(member) + offsetof(struct ranking_options, limit), "N", \
     .help = "rows of the ranking (30 as text, 1000 as JSON)"}

#define SELECTION_OPTION(member, field) \
    (OPTION(member) + offsetof(struct ranking_options, selection.field))
#define FLAGS_SELECTION(member) \
    {"at", FLAG_VALUE, SELECTION_OPTION(member, at), "TIME", \
     .help = "the five minutes around this time, such as 03:12"}, \
    {"start", FLAG_VALUE, SELECTION_OPTION(member, start), "TIME", \
     .help = "such as 03:10, -2h or +30s (an agent's last five minutes; all of a file)"}, \
    {"end", FLAG_VALUE, SELECTION_OPTION(member, end), "TIME", .help = "the same"}, \
    {"group", FLAG_VALUE, SELECTION_OPTION(member, group), "PATTERN", \
     .help = "only these groups, by name or path, such as 'prod/postgres-*'"}, \
    {"cgroup", FLAG_VALUE, SELECTION_OPTION(member, cgroup), "PATH", \
     .help = "only this group and those under it"}, \
    {"process", FLAG_VALUE, SELECTION_OPTION(member, process), "PATTERN", \
     .help = "only processes with such a name"}, \
    {"pid", FLAG_VALUE, SELECTION_OPTION(member, pid), "PID", .help = "only this process"}, \
    {"cpu-node", FLAG_VALUE, SELECTION_OPTION(member, cpu_node), "N", \
     .help = "only what ran on this node"}, \
    {"sampler", FLAG_VALUE, SELECTION_OPTION(member, sampler), "NAME", \
     .help = "only this one (all; in a ranking, the one that measures latency)"}, \
    {"host", FLAG_VALUE, SELECTION_OPTION(member, host), "PATTERN", .help = "only these hosts"}
/* clang-format on */

enum ranking_format {
    RANKING_NONE,
    RANKING_TEXT,
    RANKING_JSON,
    RANKING_CSV,
    RANKING_FOLDED,
    RANKING_PPROF
};

struct ranking_request {
    enum ranking_format format;
    struct question question;
    unsigned tables; /* that must be filled, as bits of enum rank_table */
};

/* Returns an exit status, having said what is wrong. */
int ranking_request_parse(struct ranking_request *request, const struct ranking_options *options);
/* NULL if there is no memory. */
json_t *ranking_request_json(const struct ranking_request *request, const struct summary *summary);
/* For all formats but JSON and CSV. Warnings that the format has no place for go to standard error.
 */
void ranking_request_write(const struct ranking_request *request, const struct summary *summary,
                           struct buffer *out);
