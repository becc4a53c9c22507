/* The field or element of a global variable that an address lies in. */
#pragma once

#include <elfutils/libdw.h>

#include "collectors/symbols/reader/answer_text.h"
#include "collectors/symbols/reader/range_table.h"

/* Indexes every variable that has a fixed address. It reads all of the DWARF. */
void dwarf_data_index(struct range_table *variables, Dwarf *dwarf);

enum data_depth {
    DATA_SCALAR,  /* it is a number or a pointer */
    DATA_OPAQUE,  /* no part of it has a name: a union, a long array, or an unknown type */
    DATA_UNNAMED, /* this byte has none, though others do: padding, or a bit field */
};

/* Appends such as "[3].misses" to the name of the variable at `part`, and narrows that to match. A
 * base class or an anonymous union adds no name, so `named_start` is where the last named part
 * starts. */
enum data_depth dwarf_data_find(const struct range_table *variables, Dwarf *dwarf, uint64_t address,
                                struct span *part, uint64_t *named_start, struct answer_text *text);
