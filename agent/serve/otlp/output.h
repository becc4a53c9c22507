/* Sends the metrics to each entry of `otlp`, or else to the endpoint of the environment. */
#pragma once

#include "agent/serve/output.h"

extern const struct output otlp_output;
