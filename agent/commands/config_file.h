/* The configuration as a command gets it: from a file, then from flags. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/commands/command.h"

/*
 * Reading is apart from parsing, so that the agent can read with its privileges and parse without.
 * Each returns false and leaves one line in `problem`. A NULL path reads as an empty file.
 */
bool config_file_read(struct buffer *bytes, const char *path, struct buffer *problem);
/* The caller frees `config`, even after a failure. */
bool config_file_parse(struct config *config, const struct buffer *bytes, const char *path,
                       const struct options *options, struct buffer *problem);
