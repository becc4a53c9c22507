/* What SIGHUP does. */
#pragma once

#include "agent/commands/command.h"

/* Reads the file again and logs the result. True if it still gives the running configuration. */
bool reload_check(const struct config *running, const struct options *options);
