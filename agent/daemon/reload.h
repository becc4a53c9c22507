/* Puts a changed configuration file in force, wholly or not at all. For the main thread. */
#pragma once

#include "agent/base/file_watch.h"
#include "agent/collect/live/supervisor.h"
#include "agent/commands/command.h"
#include "agent/serve/output_context.h"

struct reloader {
    const struct options *options;
    const struct config_host *host;
    struct file_watch file;
    struct output_context *output_context;
    struct collection *collection;
    struct supervisor *supervisor; /* NULL in a replay */
};

/* The log and ibs_config_last_reload_successful say what came of it. */
void reload(struct reloader *reloader);
