/* A thread that writes log lines, so that a reader who stops reading stalls nobody else. */
#pragma once

#include <stdint.h>

/* Until then, lines are written directly. Returns 0 or a negative errno. */
int log_queue_start(void);
/* A line is on standard error when this returns, unless the reader has fallen behind. */
void log_queue_add(const char *line);
/* Gives a slow reader a last second. */
void log_queue_flush(void);

uint64_t log_queue_dropped(void);
