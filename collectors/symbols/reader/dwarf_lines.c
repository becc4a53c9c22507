#include "collectors/symbols/reader/dwarf_lines.h"

#include <dwarf.h>
#include <string.h>

#include "collectors/symbols/reader/dwarf_walk.h"

#define MAX_SCOPES 256

struct code_index {
    struct range_table ranges; /* each value is the place of an entry */
    uint64_t discarded_end;
};

/* The linker moves what it discards to address 0 or 1, from where it can reach into real code. */
static void add_ranges(Dwarf_Die *entry, void *context)
{
    struct code_index *index = context;
    Dwarf_Addr base, start, end;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;) {
        if (start > 1)
            range_table_add(&index->ranges, start, end, entry->addr);
        else if (end > index->discarded_end)
            index->discarded_end = end;
    }
}

static bool find_entry(Dwarf *dwarf, const struct range_table *ranges, uint64_t address,
                       Dwarf_Die *entry)
{
    const struct range *range = range_table_find(ranges, address, &SPAN_ALL);

    return range && dwarf_die_addr_die(dwarf, (void *)range->value, entry);
}

/* libdw's own search needs .debug_aranges, which Clang leaves out. */
static bool find_unit(struct dwarf_lines *lines, Dwarf *dwarf, uint64_t address, Dwarf_Die *unit)
{
    if (!lines->has_units) {
        struct code_index index = {0};

        for (Dwarf_CU *one = NULL; dwarf_get_units(dwarf, one, &one, NULL, NULL, unit, NULL) == 0;)
            if (unit->addr)
                add_ranges(unit, &index);
        range_table_sort(&index.ranges);
        lines->units = index.ranges;
        lines->has_units = true;
    }
    return find_entry(dwarf, &lines->units, address, unit);
}

static const struct code_index *functions_of(struct dwarf_lines *lines, Dwarf_Die *unit)
{
    struct code_index *index = map_find(&lines->functions, &unit->addr, sizeof(unit->addr));

    if (!index &&
        (index = map_insert(&lines->functions, &unit->addr, sizeof(unit->addr), sizeof(*index)))) {
        dwarf_walk(unit, DW_TAG_subprogram, add_ranges, index);
        range_table_sort(&index->ranges);
    }
    return index;
}

/* Turns a scope into the one within it that holds the address. */
static bool enter(Dwarf_Die *scope, uint64_t address)
{
    for (int end = dwarf_child(scope, scope); !end; end = dwarf_siblingof(scope, scope)) {
        int tag = dwarf_tag(scope);

        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(scope, address) == 1)
            return true;
    }
    return false;
}

/* The outermost comes first. */
static size_t find_inlined(Dwarf_Die scope, uint64_t address, Dwarf_Die calls[MAX_SCOPES])
{
    size_t count = 0;

    for (size_t depth = 0; depth < MAX_SCOPES && enter(&scope, address); depth++)
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            calls[count++] = scope;
    return count;
}

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static void add_function(struct answer_text *text, Dwarf_Die *call)
{
    const char *name = text_of(call, DW_AT_linkage_name);

    name = name ? name : text_of(call, DW_AT_MIPS_linkage_name);
    name = name ? name : text_of(call, DW_AT_name);
    answer_text_add_symbol(text, name ? name : NAME_UNKNOWN);
}

static void add_position(struct answer_text *text, Dwarf_Die *unit, const char *file,
                         Dwarf_Word line)
{
    const char *folder = text_of(unit, DW_AT_comp_dir);

    answer_text_printf(text, "\t");
    if (file && *file != '/' && folder && strcmp(folder, ".") != 0 &&
        strncmp(file, folder, strlen(folder)) != 0) {
        answer_text_add(text, folder);
        answer_text_printf(text, "/");
    }
    answer_text_add(text, file ? file : "");
    answer_text_printf(text, "\t%u\n", (unsigned)line);
}

static void add_call_site(struct answer_text *text, Dwarf_Die *unit, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index, line = 0;
    Dwarf_Files *files;
    bool has_file = dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &index) == 0 &&
                    dwarf_getsrcfiles(unit, &files, NULL) == 0;

    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line);
    add_position(text, unit, has_file ? dwarf_filesrc(files, index, NULL, NULL) : NULL, line);
}

void dwarf_lines_find(struct dwarf_lines *lines, Dwarf *dwarf, uint64_t address,
                      struct answer_text *text)
{
    Dwarf_Die unit, function, calls[MAX_SCOPES];
    const struct code_index *functions =
        find_unit(lines, dwarf, address, &unit) ? functions_of(lines, &unit) : NULL;
    /* libdw sorts the lines of discarded code in among the real ones. */
    Dwarf_Line *row =
        functions && address >= functions->discarded_end ? dwarf_getsrc_die(&unit, address) : NULL;
    const char *file = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    int line;

    if (!file || dwarf_lineno(row, &line) || line <= 0)
        return;

    size_t count = find_entry(dwarf, &functions->ranges, address, &function)
                       ? find_inlined(function, address, calls)
                       : 0;

    if (count)
        add_function(text, &calls[count - 1]);
    add_position(text, &unit, file, (Dwarf_Word)line);
    while (count--) {
        if (count)
            add_function(text, &calls[count - 1]);
        add_call_site(text, &unit, &calls[count]);
    }
}

void dwarf_lines_free(struct dwarf_lines *lines)
{
    map_foreach (struct code_index, index, &lines->functions)
        range_table_free(&index->ranges);
    map_free(&lines->functions);
    range_table_free(&lines->units);
}
