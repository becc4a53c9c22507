/* Writes a saved stream. */
#pragma once

#include <stdint.h>

#include "agent/base/output_file.h"

/* The first frame brings the file's header with it. Returns 0 or a negative errno. */
int recorder_write(struct output_file *file, const uint8_t *frame, size_t size);
/* Summaries must come first, since they raise the file's version. */
int recorder_write_summary(struct output_file *file, const uint8_t *frame, size_t size);
