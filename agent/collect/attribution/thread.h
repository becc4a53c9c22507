/* The agent's attribution thread. It works after each window, and about once a second. */
#pragma once

#include "agent/collect/aggregation/collection_thread.h"
#include "agent/privsep/code_opener.h"
#include "agent/store/minutes.h"
#include "config/config_ref.h"

struct attribution;

struct attribution_plan {
    const struct config *config; /* the first */
    struct current_config *current_config;
    const struct roots *roots; /* NULL for a replay */
    struct code_opener *code_opener;
    struct ranks *ranks;
};

/* NULL if nothing is ranked, or there is no memory. */
struct ranks *attribution_new_ranks(const struct config *config);

/*
 * Call it before the loop has a sampler. `out` stays NULL if all is off. Returns 0 or a negative
 * errno.
 */
int attribution_start(struct attribution **out, const struct attribution_plan *plan,
                      struct collection *collection, struct publisher *publisher);
/* Names what is left, and frees it. Takes NULL. */
void attribution_stop(struct attribution *attribution);
