/* The file in which a runtime names the code that it generates: /tmp/perf-PID.map. */
#pragma once

#include "collectors/symbols/protocol.h"
#include "collectors/symbols/reader/file_request.h"
#include "collectors/symbols/reader/range_table.h"

/* Returns a descriptor or a negative errno. */
int perf_map_open(const struct code_access *access, const struct locator *locator,
                  struct file_stamp *stamp);
/* Takes over the descriptor. The names point into the result, which is NULL on failure. */
char *perf_map_read(struct range_table *functions, int fd, size_t limit);
/* The same from a text, which it changes. */
void perf_map_parse(struct range_table *functions, char *text);
