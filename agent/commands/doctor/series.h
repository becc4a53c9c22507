/* How many series the agent would serve here, in the text format. */
#pragma once

#include "agent/commands/doctor/trial.h"

/* Fills in the trial's counts from a collector set that has been swept. Returns 0 or -ENOMEM. */
int series_estimate(struct trial *trial, struct collector_set *collector_set);
