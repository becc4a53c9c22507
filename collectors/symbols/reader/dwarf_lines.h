/* The source line of an address, and the calls that were inlined there. */
#pragma once

#include <elfutils/libdw.h>

#include "collectors/base/map.h"
#include "collectors/symbols/reader/answer_text.h"
#include "collectors/symbols/reader/range_table.h"

/* Indexes that are built as they are needed. A zeroed one is new. */
struct dwarf_lines {
    bool has_units;
    struct range_table units;
    struct map functions; /* by unit */
};

/* Writes the frames, the innermost first, or nothing. */
void dwarf_lines_find(struct dwarf_lines *lines, Dwarf *dwarf, uint64_t address,
                      struct answer_text *text);
void dwarf_lines_free(struct dwarf_lines *lines);
