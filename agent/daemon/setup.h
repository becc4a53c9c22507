/* How every command that samples begins: shed privileges first, and only then parse. */
#pragma once

#include "agent/base/exit_status.h"
#include "agent/daemon/config_file.h"
#include "agent/privsep/symbol_readers.h"

enum setup_kind {
    SETUP_COMMAND,
    SETUP_AGENT, /* it is confined, and may name code */
    SETUP_REPLAY /* an agent that needs no opener */
};

struct setup {
    struct platform platform;
    struct opener opener;
    struct symbol_readers readers; /* only with detail */
    struct opener writer;          /* of the history; only with a folder for it */
    struct config config;
    struct config_host host;
};

/* Returns an exit status, having logged any failure. Call setup_end() either way. */
int setup_begin(struct setup *setup, const struct config_flags *flags, enum setup_kind kind);
void setup_end(struct setup *setup);
