/* What the agent and systemd tell each other. Outside a unit, all of it does nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Loads libsystemd, if the environment asks for it. False if it is missing. */
bool systemd_init(void);
/* Such as "READY=1". */
void systemd_notify(const char *state);
/* Calls `take` for each socket that was passed to us, with its FileDescriptorName. */
void systemd_take_sockets(void (*take)(void *context, int fd, const char *name), void *context);
