/*
 * The opener is a small child process that keeps our privileges and opens events on request, so
 * that the process which parses files and talks to the network needs none.
 */
#pragma once

#include <sys/types.h>

#include "collectors/platform.h"
#include "collectors/symbols/symbolizer.h"

/* Descriptors that events may not take, so that scans and scrapes always have some. */
#define OPENER_SPARE_DESCRIPTORS 32

struct opener {
    int socket; /* hangs up if the opener dies */
    pid_t pid;
    uint64_t descriptor_limit;
};

/*
 * Raises our soft limits, forks the opener, drops every capability, and describes the machine in
 * `platform`, whose roots must be set. Call it before any thread. Returns 0 or a negative errno.
 */
int opener_start(struct opener *opener, struct platform *platform, bool allows_tasks);
/*
 * The same for the files that name code, before the above. It stands apart because those can hang.
 */
int opener_start_code(struct opener *opener, const struct roots *roots);
/* For `open` in struct symbolizer. */
int opener_open_code(void *opener, const struct code_request *request);

void opener_stop(struct opener *opener);
