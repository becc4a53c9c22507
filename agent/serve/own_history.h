/* Answers from the agent's own minutes and history folder. It may wait for the disk. */
#pragma once

#include "agent/serve/output_context.h"
#include "agent/serve/query/comparison.h"
#include "agent/store/history.h"

/* A folder that cannot be read is only a warning. NULL if there is no memory. */
struct history *own_history_open(const struct output_context *context, unsigned tables,
                                 struct notes *notes);

/* As answer_gather(). False if that fails. */
bool own_history_gather(const struct output_context *context, struct question *question,
                        struct summary *sum, struct slices *slices);

/* The answer of /v1/explain for SUBJECT_FINDINGS, and else of /v1/diff. NULL if it fails. */
json_t *own_history_compare(const struct output_context *context, const struct question *question,
                            const struct baseline *baseline, bool may_name_code);

/* The answer of /v1/timeline. NULL if it fails. */
json_t *own_history_timeline(const struct output_context *context, const struct question *question);
/* Adds up the latest windows, of five seconds or of one if that is longer. False if that fails. */
bool own_history_latest(const struct output_context *context, struct summary *sum);
