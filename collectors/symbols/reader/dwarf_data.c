#include "collectors/symbols/reader/dwarf_data.h"

#include <dwarf.h>
#include <inttypes.h>

#include "collectors/symbols/reader/dwarf_walk.h"

#define MAX_NESTING 32
/* A slot for each CPU fits. The indexes of a table would only scatter its samples. */
#define MAX_INDEXED_ELEMENTS 1024

static void add_variable(Dwarf_Die *variable, void *variables)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *steps;
    size_t count;

    if (!dwarf_attr(variable, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &steps, &count) || count != 1)
        return;

    Dwarf_Addr address = steps->number;

    if (steps->atom == DW_OP_addr ||
        (steps->atom == DW_OP_addrx && dwarf_getlocation_attr(&location, steps, &indexed) == 0 &&
         dwarf_formaddr(&indexed, &address) == 0))
        range_table_add(variables, address, address + 1, variable->addr);
}

void dwarf_data_index(struct range_table *variables, Dwarf *dwarf)
{
    Dwarf_Die unit;

    for (Dwarf_CU *one = NULL; dwarf_get_units(dwarf, one, &one, NULL, NULL, &unit, NULL) == 0;)
        if (unit.addr)
            dwarf_walk(&unit, DW_TAG_variable, add_variable, variables);
    range_table_sort(variables);
}

/* Without typedefs and qualifiers. */
static bool type_of(Dwarf_Die *entry, Dwarf_Die *type, Dwarf_Word *size)
{
    Dwarf_Attribute attribute;

    return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0 && dwarf_aggregate_size(type, size) == 0;
}

static bool number_of(Dwarf_Die *entry, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;

    return dwarf_formudata(dwarf_attr(entry, name, &attribute), number) == 0;
}

/* Such a base class or member has a size of 1, and lies where another does. */
static bool is_empty(Dwarf_Die *type, int depth)
{
    Dwarf_Die member, inner;
    Dwarf_Word size;

    if ((dwarf_tag(type) != DW_TAG_structure_type && dwarf_tag(type) != DW_TAG_class_type) ||
        depth == MAX_NESTING)
        return false;
    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member))
        if (dwarf_hasattr(&member, DW_AT_data_bit_offset) ||
            (dwarf_hasattr(&member, DW_AT_data_member_location) &&
             !(type_of(&member, &inner, &size) && is_empty(&inner, depth + 1))))
            return false;
    return true;
}

/* Bit fields share their bytes, so they are left out. */
static bool enter_member(Dwarf_Die *type, uint64_t address, struct span *part,
                         struct answer_text *text)
{
    Dwarf_Die member, inner, found = {0};
    Dwarf_Word offset, size;
    struct span place = {0};
    const char *name = NULL;

    /* A member may lie in the padding at the end of a base class, so the later wins. */
    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        if (number_of(&member, DW_AT_data_member_location, &offset) &&
            !dwarf_hasattr(&member, DW_AT_bit_size) && type_of(&member, &inner, &size) &&
            address - part->start - offset < size && !is_empty(&inner, 0)) {
            place = (struct span){part->start + offset, part->start + offset + size};
            name = dwarf_diename(&member);
            found = inner;
        }
    }
    if (!place.end)
        return false;
    /* Wrappers such as std::atomic and std::array have one member, whose name tells nothing. */
    if (name && !(*name == '_' && place.end - place.start == part->end - part->start)) {
        answer_text_printf(text, ".");
        answer_text_add(text, name);
    }
    span_narrow(part, place.start, place.end);
    *type = found;
    return true;
}

/* 0 if it is not known, or the indexes do not start at 0. */
static Dwarf_Word length_of(Dwarf_Die *dimension)
{
    Dwarf_Word number;

    if (number_of(dimension, DW_AT_lower_bound, &number) && number)
        return 0;
    if (number_of(dimension, DW_AT_count, &number))
        return number;
    return number_of(dimension, DW_AT_upper_bound, &number) ? number + 1 : 0;
}

/* False if it stops at the array, or at a row of it. */
static bool enter_element(Dwarf_Die *type, uint64_t address, struct span *part,
                          struct answer_text *text)
{
    Dwarf_Word elements = 1, size;
    Dwarf_Die dimension, element;

    if (!type_of(type, &element, &size))
        return false;
    for (int end = dwarf_child(type, &dimension); !end;
         end = dwarf_siblingof(&dimension, &dimension)) {
        Dwarf_Word length = length_of(&dimension), whole = part->end - part->start;

        if (!length || length > MAX_INDEXED_ELEMENTS / elements || whole % length)
            return false;

        uint64_t stride = whole / length, index = (address - part->start) / stride;

        answer_text_printf(text, "[%" PRIu64 "]", index);
        span_narrow(part, part->start + index * stride, part->start + (index + 1) * stride);
        elements *= length;
    }
    *type = element;
    return size == part->end - part->start;
}

enum data_depth dwarf_data_find(const struct range_table *variables, Dwarf *dwarf, uint64_t address,
                                struct span *part, uint64_t *named_start, struct answer_text *text)
{
    const struct range *variable = range_table_find(variables, part->start, &SPAN_ALL);
    Dwarf_Die entry, type;
    Dwarf_Word size;

    if (!variable || !dwarf_die_addr_die(dwarf, (void *)variable->value, &entry) ||
        !type_of(&entry, &type, &size))
        return DATA_OPAQUE;
    /* A flexible array makes the symbol larger than its type. */
    if (address - part->start >= size)
        return DATA_UNNAMED;
    span_narrow(part, part->start, part->start + size);
    for (int depth = 0; depth < MAX_NESTING; depth++) {
        int tag = dwarf_tag(&type);
        bool is_struct = tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
        size_t length = text->length;
        bool has_entered =
            is_struct ? enter_member(&type, address, part, text)
                      : tag == DW_TAG_array_type && enter_element(&type, address, part, text);

        if (text->length != length)
            *named_start = part->start;
        if (!has_entered && is_struct)
            return DATA_UNNAMED;
        if (!has_entered)
            return tag == DW_TAG_union_type || tag == DW_TAG_array_type ? DATA_OPAQUE : DATA_SCALAR;
    }
    return DATA_OPAQUE;
}
