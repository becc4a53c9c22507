/* Finds the file behind a mapping, and its debug files. Each is checked to be the right one. */
#pragma once

#include "collectors/symbols/reader/file_request.h"
#include "collectors/symbols/reader/program.h"

/* Opens them in a zeroed program, and tells the reply how. Returns 0 or a negative errno. */
int find_program(struct program *program, const struct code_access *access,
                 const struct lookup *lookup, struct reply *header);
