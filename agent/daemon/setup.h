/* How every command that samples begins: shed privileges first, and only then parse. */
#pragma once

#include "agent/commands/command.h"
#include "agent/privsep/code_opener.h"

struct setup {
    struct platform platform;
    struct opener opener;
    struct code_opener code_opener; /* only with detail */
    int replay_fd;                  /* with --replay, which needs no opener; else -1 */
    struct config config;
    struct config_host host;
};

/* Returns an exit status, having logged any failure. Call setup_end() either way. */
int setup_begin(struct setup *setup, const struct options *options, bool is_agent);
void setup_end(struct setup *setup);
