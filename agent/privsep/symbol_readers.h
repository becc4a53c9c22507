/*
 * Starts the processes that find names: a reader, which parses other people's files with no
 * capability, and the code opener that serves it alone. Their parent keeps the privileges to start
 * them anew, since they can hang or die, and do not live long.
 */
#pragma once

#include <stdatomic.h>

#include "agent/privsep/opener.h"
#include "collectors/base/health.h"
#include "collectors/symbols/bpf_programs.h"
#include "collectors/symbols/reader_socket.h"

struct symbol_readers {
    struct opener parent;
    struct bpf_programs bpf_programs;
    bool is_awaited; /* the parent has been asked for a reader, and has not answered yet */
    bool has_capabilities;
    atomic_bool is_down; /* the last request got no answer */
    atomic_int_fast64_t replaced_ns;
};

#define SYMBOL_READERS_STOPPED ((struct symbol_readers){.parent.socket = -1})

/* Call it before any thread, and before giving up privileges. Returns 0 or a negative errno. */
int symbol_readers_start(struct symbol_readers *readers, const struct roots *roots,
                         enum reader_use use, const char *symfs);
/* For one thread. */
struct reader_supply symbol_readers_supply(struct symbol_readers *readers);
/* From any thread. */
struct health symbol_readers_health(const struct symbol_readers *readers, int64_t now_ns);
void symbol_readers_stop(struct symbol_readers *readers);
