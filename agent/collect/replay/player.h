/* Plays one pass of a recording into the aggregator, at the pace of its timestamps. */
#pragma once

#include "agent/collect/aggregation/aggregator.h"
#include "collectors/recording/recording.h"

/*
 * Reads `fd` from its start. Returns when the last sample is served, or with -ECANCELED as soon as
 * `stop_fd` is readable, or as recording_read() does.
 */
int player_play(struct recording *recording, int fd, struct aggregator *aggregator, int stop_fd,
                bool with_sideband);
