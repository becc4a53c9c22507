#include "collectors/symbols/reader/dwarf_walk.h"

#include <dwarf.h>
#include <stdbool.h>

#define MAX_DEPTH 64

static bool holds_definitions(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_structure_type ||
           tag == DW_TAG_class_type || tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type ||
           tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
}

void dwarf_walk(Dwarf_Die *unit, int tag, void (*take)(Dwarf_Die *entry, void *context),
                void *context)
{
    Dwarf_Die path[MAX_DEPTH];

    for (int depth = dwarf_child(unit, &path[0]) == 0 ? 0 : -1; depth >= 0;) {
        int found = dwarf_tag(&path[depth]);

        if (found == tag)
            take(&path[depth], context);
        if (holds_definitions(found) && depth + 1 < MAX_DEPTH &&
            dwarf_child(&path[depth], &path[depth + 1]) == 0) {
            depth++;
            continue;
        }
        while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
            depth--;
    }
}
