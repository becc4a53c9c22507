/* How much of what happened in its span a sampler saw. */
#pragma once

#include "agent/model/summary.h"

/* From 0 to 1. For a recording, which has no span, only lost samples count. 0 for NULL. */
double coverage_of(const struct sampler_summary *sampler);
/* Says what is missing, where that is enough to matter. False if there is no memory. */
bool coverage_explain(const struct sampler_summary *sampler, struct notes *notes);
/* The same for samplers that ran at other times, as before a reload, and that a ranking leaves out.
 */
bool coverage_explain_others(const struct summary *summary, const struct sampler_summary *sampler,
                             struct notes *notes);
