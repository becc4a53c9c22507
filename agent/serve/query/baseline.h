/* What a selection is compared with. What is not given is as in the selection. */
#pragma once

#include "agent/serve/query/question.h"

/* As it was given. Each may be NULL. */
struct baseline_texts {
    const char *start, *end, *at, *offset, *group, *host;
};

#define BASELINE_PARAMETERS                                                                        \
    "baseline.start", "baseline.end", "baseline.at", "baseline.offset", "baseline.group",          \
        "baseline.host"

struct baseline {
    bool is_given;
    struct time_range times;
    uint64_t offset_ns;
    const char *group, *host;
};

/* It points into the texts. False, and why, if they are wrong. */
bool baseline_parse(struct baseline *baseline, const struct baseline_texts *texts,
                    int64_t now_wall_ns, struct buffer *problem);

/*
 * The question for it, once `selected` has been answered with that summary. Where nothing is given,
 * `or_hour_before` asks for the hour before that. False if the summary has no time to go back from.
 */
bool baseline_question(struct question *out, const struct baseline *baseline,
                       const struct question *selected, const struct summary *answer,
                       bool or_hour_before);
