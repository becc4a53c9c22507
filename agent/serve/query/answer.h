/* Gathers the summary that answers a question, and says why if there is none. */
#pragma once

#include "agent/serve/query/question.h"
#include "agent/store/archive_reader.h"
#include "agent/store/history.h"

struct answer_sources {
    struct history *history;
    bool is_live; /* so the usual time is the last five minutes */
    /* May be NULL. Its times and hosts have been selected already. */
    const struct summary *rest;
    bool rest_has_no_times;         /* as a recording */
    bool rest_is_answer;            /* of one agent, which has said what it lacks */
    struct archive_reader *archive; /* if it is not NULL, it is the only source */
};

/* Says that no host of the archive matches, and which come nearest. Returns 0 or an errno. */
int answer_explain_host(struct archive_reader *archive, const char *pattern, struct notes *notes);

/*
 * Into a zeroed summary, to which the question's query can then be put. If nothing matches, its
 * notes say so. Returns as summary_merge() does, or the errno of a file. Free it either way.
 * Zeroed `slices`, unless NULL, get those of the history, without the `rest`.
 */
int answer_gather(struct summary *sum, struct slices *slices, struct question *question,
                  const struct answer_sources *sources);
