/* The results of `stat`, in each format. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/commands/stat/measurement.h"

struct subject {
    char *const *words;  /* of the command, and then NULL */
    const char *command; /* NULL for a process that was running */
    int32_t pid;
    int exit_status;
    double user_seconds, system_seconds; /* only of a command */
};

void stat_write_text(const struct measurement *measurement, const struct subject *subject,
                     struct buffer *out);
void stat_write_json(const struct measurement *measurement, const struct subject *subject,
                     struct buffer *out);
