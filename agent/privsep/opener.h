/*
 * The opener is a small child process that keeps our privileges and opens events on request, so
 * that the process which parses files and talks to the network needs none.
 */
#pragma once

#include <sys/types.h>

#include "agent/privsep/opener_process.h"
#include "collectors/api/platform.h"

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

/* For good. Only the configuration, which is parsed afterwards, tells that none is wanted. */
void opener_forbid_stacks(const struct opener *opener);

struct opener_role {
    const char *name;
    int (*keep_privileges)(void); /* NULL keeps those of the caller */
    int (*filter)(void);          /* NULL if `serve` sets its own */
    int (*serve)(int socket, const struct opener_policy *policy);
};

/* Only forks one, which ends with its parent. Returns 0 or a negative errno. */
int opener_fork(struct opener *opener, const struct opener_role *role,
                const struct opener_policy *policy);

void opener_stop(struct opener *opener);
