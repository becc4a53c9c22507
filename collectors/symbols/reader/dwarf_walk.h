/* Goes through the definitions of a compilation unit. */
#pragma once

#include <elfutils/libdw.h>

/* Calls `take` for each entry with that tag, in every namespace, type, function and block. */
void dwarf_walk(Dwarf_Die *unit, int tag, void (*take)(Dwarf_Die *entry, void *context),
                void *context);
