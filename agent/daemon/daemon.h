/* The agent itself: starts everything in order, runs the main thread, and stops in reverse. */
#pragma once

#include "agent/daemon/config_file.h"

struct daemon_options {
    struct config_flags config;
    const char *web_config_file;
    const char *replay;
    bool replay_loop;
};

/* Returns an exit status once it has been told to stop. */
int daemon_run(const struct daemon_options *options);
