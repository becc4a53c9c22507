/* Capabilities: what we were started with, and giving them up. */
#pragma once

#include <stdint.h>
#include <sys/resource.h>

#include "collectors/api/platform.h"

struct privileges privileges_read(void);
/* Whether we hold all that privileges_keep_code() would keep. */
bool privileges_reach_code(void);

/* Each returns 0 or a negative errno, and cannot be undone. Call them before any thread. */
int privileges_drop_all(void);
/* Keeps only what perf_event_open asks for. */
int privileges_keep_perf(void);
/* Keeps only what it takes to open other users' programs, and the kernel's symbols. */
int privileges_keep_code(void);

/* Raises a soft limit to the hard one. Returns the limit that is then in force. */
uint64_t privileges_raise_limit(__rlimit_resource_t resource);
/*
 * Rings are mapped after CAP_IPC_LOCK has gone, and another process of our user may have taken the
 * kernel's allowance. So with CAP_SYS_RESOURCE, this raises the hard limit on locked memory too.
 */
void privileges_allow_rings(void);
