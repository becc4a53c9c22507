/* What every answer says of itself: whose it is, its span, its coverage and its warnings. */
#pragma once

#include "agent/analysis/ranking.h"
#include "agent/base/json.h"

/*
 * Adds those to an answer, which it takes over, and puts its warnings before any that are there.
 * The sampler may be NULL.
 */
json_t *provenance_add(json_t *answer, const struct summary *summary,
                       const struct sampler_summary *sampler, const struct rank_query *query);

/* One line, or nothing for an answer without a span. */
void provenance_write_heading(const json_t *answer, struct buffer *out);
void provenance_write_warnings(const json_t *answer, const char *prefix, struct buffer *out);
