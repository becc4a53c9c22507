/* All that names the code and the data of one ELF file. Each part is read when it is first needed.
 */
#pragma once

#include "collectors/symbols/reader/dwarf_lines.h"
#include "collectors/symbols/reader/go_table.h"

/* Open the first three in a zeroed one, as far as they exist. */
struct program {
    struct elf_file file;
    struct elf_file debug;  /* what was stripped from it */
    struct elf_file shared; /* what dwz moved out of its DWARF */
    size_t memory_bytes;    /* the reader's */

    struct elf_file mini;
    struct go_table go;
    bool has_symbols[QUERY_KIND_COUNT], has_dwarf, has_variables;
    struct range_table functions, stubs, objects, variables;
    Dwarf *dwarf, *shared_dwarf;
    struct dwarf_lines lines;
};

/* The one of its files that has DWARF, or NULL. */
const struct elf_file *program_dwarf_file(const struct program *program);
void program_describe(struct program *program, struct file_facts *facts);
/* Writes the answer or nothing, and narrows `span` to where it is the same. */
void program_answer(struct program *program, const struct query *query, bool skips_dwarf,
                    struct span *span, struct answer_text *text);
bool program_is_cut(const struct program *program);
void program_free(struct program *program);
