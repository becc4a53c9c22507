/* How a command that measures by itself gets the hardware from a running agent. */
#pragma once

#include "agent/commands/command.h"

const char *borrow_socket_path(const struct options *options);

/* Returns a lease to close afterwards, or -1. It warns if there is an agent that did not lend. */
int borrow_hardware(const struct options *options);
