/* The lines of /proc/PID/maps. */
#pragma once

#include <stdio.h>

#include "collectors/symbols/protocol.h"

/* Reading them holds a lock that the process's own page faults may need. */
#define MAPS_MAX_LINES 100000

struct maps_line {
    struct item mapping; /* its text points into the bytes */
    char bytes[PATH_MAX + 128];
};

/* Takes over the descriptor, which may be a negative errno. NULL if it cannot be read. */
FILE *maps_open(int fd);
/* False at the end. */
bool maps_next(FILE *maps, struct maps_line *line);
