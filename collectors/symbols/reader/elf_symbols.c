#include "collectors/symbols/reader/elf_symbols.h"

#include <lzma.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/bytes.h"

#define STUB_BYTES 16
#define JUMP_BYTES 6

static const char *name_of(const struct elf_file *file, const GElf_Shdr *table,
                           const GElf_Sym *symbol)
{
    const char *name = elf_strptr(file->elf, table->sh_link, symbol->st_name);

    return name && *name ? name : NULL;
}

/* One without a size names nothing: what follows it may be code whose own name was stripped. */
static void add_table(struct range_table *table, const struct elf_file *file, const char *section,
                      int type)
{
    GElf_Shdr header;
    Elf_Data *symbols = elf_section_data(elf_file_section(file, section, &header));
    GElf_Sym symbol;

    for (int i = 0; symbols && !table->is_cut && gelf_getsym(symbols, i, &symbol); i++) {
        int found = GELF_ST_TYPE(symbol.st_info);
        bool is_wanted = (found == STT_GNU_IFUNC ? STT_FUNC : found) == type &&
                         symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS;
        const char *name = is_wanted ? name_of(file, &header, &symbol) : NULL;

        if (name)
            range_table_add(table, symbol.st_value, symbol.st_value + symbol.st_size, name);
    }
}

void elf_symbols_add(struct range_table *table, const struct elf_file *file, int type)
{
    add_table(table, file, ".symtab", type);
    add_table(table, file, ".dynsym", type);
}

/* The slots of the GOT that the loader fills with a function's address. */
static void add_slots(struct range_table *slots, const struct elf_file *file, const char *section)
{
    GElf_Shdr header;
    Elf_Data *symbols = elf_section_data(elf_file_section(file, ".dynsym", &header));
    Elf_Data *relocations = elf_section_data(elf_file_section(file, section, NULL));
    GElf_Rela one;
    GElf_Sym symbol;

    for (int i = 0; symbols && relocations && gelf_getrela(relocations, i, &one); i++) {
        bool is_slot = GELF_R_TYPE(one.r_info) == R_X86_64_JUMP_SLOT ||
                       GELF_R_TYPE(one.r_info) == R_X86_64_GLOB_DAT;
        const char *name = is_slot && gelf_getsym(symbols, (int)GELF_R_SYM(one.r_info), &symbol)
                               ? name_of(file, &header, &symbol)
                               : NULL;

        if (name)
            range_table_add(slots, one.r_offset, one.r_offset + 1, name);
    }
}

/* A stub jumps through its slot, perhaps after `endbr64` and with a `bnd` prefix. Or 0. */
static uint64_t slot_of(const uint8_t *stub, size_t size, uint64_t address)
{
    size_t at = memcmp(stub, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;

    at += stub[at] == 0xf2;
    if (at + JUMP_BYTES > size || memcmp(stub + at, "\xff\x25", 2) != 0)
        return 0;
    return address + at + JUMP_BYTES + (uint64_t)(int64_t)(int32_t)load_u32(stub + at + 2);
}

static void add_stubs(struct range_table *table, const struct elf_file *file, const char *section,
                      const struct range_table *slots)
{
    GElf_Shdr header = {0};
    Elf_Data *code = elf_section_data(elf_file_section(file, section, &header));
    size_t size = header.sh_entsize == STUB_BYTES / 2 ? STUB_BYTES / 2 : STUB_BYTES;

    for (size_t at = 0; code && at + size <= code->d_size; at += size) {
        uint64_t start = header.sh_addr + at;
        const struct range *slot = range_table_find(
            slots, slot_of((const uint8_t *)code->d_buf + at, size, start), &SPAN_ALL);

        if (slot)
            range_table_add(table, start, start + size, slot->value);
    }
}

void elf_symbols_add_stubs(struct range_table *table, const struct elf_file *file)
{
    struct range_table slots = {0};
    GElf_Ehdr header;

    if (!gelf_getehdr(file->elf, &header) || header.e_machine != EM_X86_64)
        return;
    add_slots(&slots, file, ".rela.plt");
    add_slots(&slots, file, ".rela.dyn");
    range_table_sort(&slots);
    add_stubs(table, file, ".plt", &slots);
    add_stubs(table, file, ".plt.sec", &slots);
    add_stubs(table, file, ".plt.got", &slots);
    range_table_free(&slots);
}

bool elf_symbols_open_mini(struct elf_file *mini, const struct elf_file *file, size_t limit)
{
    Elf_Data *packed = elf_section_data(elf_file_section(file, ".gnu_debugdata", NULL));
    uint8_t *image = packed ? malloc(limit) : NULL;
    size_t taken = 0, size = 0;
    uint64_t working_bytes = 2 * (uint64_t)limit;

    if (!image ||
        lzma_stream_buffer_decode(&working_bytes, 0, NULL, packed->d_buf, &taken, packed->d_size,
                                  image, &size, limit) != LZMA_OK ||
        !size) {
        free(image);
        return false;
    }

    uint8_t *fitted = realloc(image, size);

    return elf_file_open_image(mini, fitted ? fitted : image, size);
}
