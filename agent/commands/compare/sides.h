/* What `diff` and `explain` share: reading a selection and its baseline. */
#pragma once

#include "agent/commands/report/sources.h"
#include "agent/serve/query/comparison.h"

struct compare_options {
    struct ranking_options ranking;
    struct baseline_texts baseline;
    struct source_options sources;
};

/* clang-format off */
#define BASELINE_OPTION(member, field) \
    (OPTION(member) + offsetof(struct compare_options, baseline.field))
#define FLAGS_BASELINE(member) \
    {"baseline.offset", FLAG_VALUE, BASELINE_OPTION(member, offset), "DURATION", \
     .help = "compare with the same span so much earlier, such as 1d"}, \
    {"baseline.at", FLAG_VALUE, BASELINE_OPTION(member, at), "TIME", \
     .help = "or with the five minutes around this time"}, \
    {"baseline.start", FLAG_VALUE, BASELINE_OPTION(member, start), "TIME", \
     .help = "or from this time (that of the selection)"}, \
    {"baseline.end", FLAG_VALUE, BASELINE_OPTION(member, end), "TIME", .help = "the same"}, \
    {"baseline.group", FLAG_VALUE, BASELINE_OPTION(member, group), "PATTERN", \
     .help = "compare with these groups, as for a canary"}, \
    {"baseline.host", FLAG_VALUE, BASELINE_OPTION(member, host), "PATTERN", \
     .help = "compare with these hosts"}
/* clang-format on */

struct sides {
    struct gathered before, after;
    struct comparison comparison;
    struct baseline baseline;
    char *sources[SIDE_COUNT]; /* as they are shown; NULL for this host, or for several */
};

/* Each returns an exit status, having said what is wrong. */

/* Into zeroed ones, which must not move. Free them either way. */
int sides_parse(struct sides *sides, const struct compare_options *options, unsigned subject,
                uint64_t usual_limit);
/* `baseline` is NULL unless that has a source of its own. */
int sides_read(struct sides *sides, const struct compare_options *options,
               const struct string_list *operands, char *baseline);
/* Takes over the answer. `write_text` is for the format `text`. */
int sides_print(const struct sides *sides, json_t *answer, const char *format,
                void (*write_text)(const json_t *answer, struct buffer *out));

void sides_free(struct sides *sides);
