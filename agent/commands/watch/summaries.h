#pragma once

#include "agent/serve/receiver/follower.h"

/*
 * Saves the history of the follower's agent, before any window is saved, and adds to `count`. An
 * agent that cannot be reached is left for the follower to report. False once it has said why.
 */
bool watch_save_summaries(const struct follower *follower, int signals, uint64_t *count);
