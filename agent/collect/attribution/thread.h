/* The agent's attribution thread. It works after each window, and about once a second. */
#pragma once

#include "agent/collect/aggregation/collection_thread.h"
#include "agent/collect/collect_plan.h"

struct attribution;

/* NULL if nothing is ranked, or there is no memory. */
struct minutes *attribution_new_minutes(const struct config *config);

/*
 * Call it before the collection has a sampler. `out` stays NULL if all is off. Returns 0 or a
 * negative errno.
 */
int attribution_start(struct attribution **out, const struct collect_plan *plan,
                      struct collection *collection);
/* Names what is left, and frees it. Takes NULL. */
void attribution_stop(struct attribution *attribution);
