/*
 * Asks for the files that name code. Opening those can hang, so it has a process of its own, and a
 * parent that keeps the privileges to replace it.
 */
#pragma once

#include <stdatomic.h>

#include "agent/privsep/opener.h"
#include "collectors/base/health.h"
#include "collectors/symbols/symbolizer.h"

struct code_opener {
    struct opener parent;
    int socket;      /* to the process that opens, or -1 */
    bool is_awaited; /* the parent has been asked for one, and has not answered yet */
    bool has_capabilities;
    atomic_bool is_down; /* the last request got no answer */
    atomic_int_fast64_t replaced_ns;
};

#define CODE_OPENER_STOPPED ((struct code_opener){.parent.socket = -1, .socket = -1})

/* Call it before opener_start(). Returns 0 or a negative errno. */
int code_opener_start(struct code_opener *opener, const struct roots *roots);
/* For `open` in struct symbolizer, on one thread. */
int code_opener_open(void *context, const struct code_request *request);
/* From any thread. */
struct health code_opener_health(const struct code_opener *opener, int64_t now_ns);
void code_opener_stop(struct code_opener *opener);
