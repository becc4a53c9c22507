/* The agent's attribution thread. It works after each window, and about once a second. */
#pragma once

#include "agent/collect/aggregation/collection_thread.h"
#include "agent/collect/collect_plan.h"

struct attribution;

/* NULL if there is no memory. */
struct minutes *attribution_new_minutes(const struct config *config, const struct host_info *host);

/* Call it before the collection has a sampler. Returns 0 or a negative errno. */
int attribution_start(struct attribution **out, const struct collect_plan *plan,
                      struct collection *collection);
/* Halts the collection, names what is left, seals the last minute, and frees it. Takes NULL. */
void attribution_stop(struct attribution *attribution);
