/* Runs `explain` over the last 15 minutes, once a minute, for the metric of findings. */
#pragma once

#include "agent/serve/output.h"

extern const struct output findings_output;
