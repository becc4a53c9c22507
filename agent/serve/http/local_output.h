/*
 * The same routes on a Unix socket beside the control socket, for root and the agent's group. Its
 * server is apart, so that neither leases nor the network's clients compete with its own.
 */
#pragma once

#include "agent/serve/output.h"

extern const struct output local_output;
