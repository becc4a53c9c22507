#pragma once

#include "agent/model/summary.h"

/*
 * The sampler that an answer is about unless one is named, since the units of two must not mix. Of
 * those that ran, it is the one that tells most about data. NULL if there is none.
 */
const struct sampler_summary *main_sampler(const struct summary *summary);
