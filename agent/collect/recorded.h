/* Samplers from a file, whose names and number cannot be trusted. */
#pragma once

#include "agent/collect/aggregation/aggregator.h"

/* The most that the tables of all samplers may take. */
#define RECORDED_MAX_TABLE_BYTES ((size_t)256 * 1024 * 1024)

/*
 * As aggregator_open_sampler(), with the name made printable. Returns 0, -ENOMEM, or -EFBIG past
 * the limit.
 */
int recorded_account(struct aggregator *aggregator, const struct sampler_info *info,
                     struct account **account);
/* As aggregator_set_topology(), within the same limit. */
int recorded_set_topology(struct aggregator *aggregator, struct topology *topology);

/* Explains the -EFBIG. */
extern const char recorded_limit_message[];
