/* Puts a changed configuration file in force, wholly or not at all. For the main thread. */
#pragma once

#include "agent/base/file_watch.h"
#include "agent/collect/live/supervisor.h"
#include "agent/daemon/config_file.h"

struct reloader {
    const struct config_flags *flags;
    const struct config_host *host;
    struct file_watch file;
    struct current_config *current_config;
    struct publisher *publisher;
    struct collection *collection;
    struct supervisor *supervisor; /* NULL in a replay */
};

/* False if the file is not in force. The log says what came of it. */
bool reload(struct reloader *reloader);
