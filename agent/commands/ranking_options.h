/* What `report` and `stat` share: the flags that ask for a ranking, and printing one. */
#pragma once

#include "agent/analysis/ranking.h"
#include "agent/commands/command.h"

/* Each may be NULL, but for the format. */
struct ranking_options {
    const char *format, *by, *limit, *sampler;
};

/* clang-format off */
#define FLAGS_RANKING(member) \
    {"format", FLAG_VALUE, OPTION(member) + offsetof(struct ranking_options, format), \
     "text|json|prometheus|folded|pprof", "how to print (text)", "text"}, \
    {"by", FLAG_VALUE, OPTION(member) + offsetof(struct ranking_options, by), RANK_BY_CHOICES, \
     .help = "rank these by load cycles, in place of the summary"}, \
    {"limit", FLAG_VALUE, OPTION(member) + offsetof(struct ranking_options, limit), "N", \
     .help = "rows of the ranking (30 as text, 1000 as JSON)"}
/* clang-format on */

enum ranking_format {
    RANKING_NONE,
    RANKING_TEXT,
    RANKING_JSON,
    RANKING_FOLDED,
    RANKING_PPROF
};

struct ranking_request {
    enum ranking_format format;
    struct rank_query query;
    unsigned tables; /* that must be filled, as bits of enum rank_table */
};

/* Returns an exit status, having said what is wrong. */
int ranking_request_parse(struct ranking_request *request, const struct ranking_options *options);
/* NULL if there is no memory. */
json_t *ranking_request_json(const struct ranking_request *request, const struct summary *summary);
/* For all formats but JSON. Warnings that the format has no place for go to standard error. */
void ranking_request_write(const struct ranking_request *request, const struct summary *summary,
                           struct buffer *out);
