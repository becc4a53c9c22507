/* How many series the agent would serve here, in the text format. */
#pragma once

#include "agent/commands/doctor/trial.h"

/* Fills in the trial's counts from collectors that have been swept. False if there is no memory. */
bool series_estimate(struct trial *trial, struct collector_set *set, const struct config *config,
                     const struct platform *platform);
