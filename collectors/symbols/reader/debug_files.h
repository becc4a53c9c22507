/* The files that hold what was stripped from a program. */
#pragma once

#include "collectors/symbols/reader/file_request.h"
#include "collectors/symbols/reader/program.h"

/* Opens `debug` and `shared`, if they are in the root of that task or in ours. */
void debug_files_open(struct program *program, const struct code_access *access, int32_t root,
                      const char *path);
