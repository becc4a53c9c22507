/* Dials each entry of `push` and publishes the stream to it, for ever, on a thread of its own. */
#pragma once

#include "agent/serve/output.h"

extern const struct output push_output;
