/* One selection for every command and route that reads. */
#pragma once

#include "agent/analysis/ranking.h"
#include "agent/serve/query/time_range.h"

/* As it was given. Each may be NULL. */
struct question_texts {
    const char *start, *end, *at;
    const char *cgroup, *group, *process, *pid, *cpu_node, *sampler, *host;
};

#define QUESTION_PARAMETERS                                                                        \
    "start", "end", "at", "cgroup", "group", "process", "pid", "cpu_node", "sampler", "host"

/* What is to be gathered. Those of the rankings have the values of enum rank_by. */
enum {
    SUBJECT_SUMMARY = BY_COUNT,
    SUBJECT_PROFILE,
    SUBJECT_FINDINGS,
    SUBJECT_COUNT
};

const char *subject_name(unsigned subject);
/* SUBJECT_COUNT if there is no such name. */
unsigned subject_find(const char *name);

struct question {
    unsigned subject;
    struct rank_query query; /* its selection is of any time */
    struct time_range times;
    bool is_compared; /* so it needs its ops, and its slices */
    bool is_baseline; /* of findings, so it needs everyone, but no detail */
};

/* It points into the texts. False, and why, if they are wrong. */
bool question_parse(struct question *question, unsigned subject, bool is_compared,
                    const struct question_texts *texts, int64_t now_wall_ns,
                    struct buffer *problem);
/* All that must be gathered to answer it, of any time. */
struct selection question_needs(const struct question *question);
/* Whether it has no answer without names of processes or code. */
bool question_needs_detail(const struct question *question);

/* Appends it as the query of a URL, with no local time left in it. */
void question_add_to_url(const struct question *question, struct buffer *url);
