/* Ranks the queued samples of a batch by their groups. */
#pragma once

#include "agent/collect/attribution/batch_groups.h"
#include "agent/store/minutes.h"

struct topk_part queued_part(const struct queued_samples *queued, const struct sampler_info *info);

void rank_groups(struct minutes *minutes, struct rank_time time,
                 const struct attribution_batch *batch, const struct sample_queue *queue,
                 struct batch_groups *groups);
