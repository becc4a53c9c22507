/* The symbols of an ELF file. Their names point into it. */
#pragma once

#include "collectors/symbols/reader/elf_file.h"
#include "collectors/symbols/reader/range_table.h"

/* Adds those of a type, STT_FUNC or STT_OBJECT, from its full and its dynamic table. */
void elf_symbols_add(struct range_table *table, const struct elf_file *file, int type);
/* Adds the stubs of the PLT, each with the name of the function that it leads to. Only for x86-64.
 */
void elf_symbols_add_stubs(struct range_table *table, const struct elf_file *file);
/* Unpacks its MiniDebugInfo. False if it has none, or that is larger than `limit`. */
bool elf_symbols_open_mini(struct elf_file *mini, const struct elf_file *file, size_t limit);
