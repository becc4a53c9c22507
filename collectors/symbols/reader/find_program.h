/* Finds the file behind a mapping, and its debug files. Each is checked to be the right one. */
#pragma once

#include "collectors/symbols/reader/file_request.h"
#include "collectors/symbols/reader/program.h"

/*
 * Opens them in a zeroed program, for LOOKUP_FILE or LOOKUP_VDSO. `changed_wall_ns` is as in struct
 * reply. Returns 0 or a negative errno.
 */
int find_program(struct program *program, const struct code_access *access,
                 const struct lookup *lookup, int64_t *changed_wall_ns);
