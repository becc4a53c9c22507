/* Symbols from an ELF file, which may be stripped, cut or made to hurt. */
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "collectors/symbols/table.h"

#define MAX_PROGRAM_HEADERS 64
#define MAX_NOTE_BYTES 4096
#define DEBUG_FOLDER "/usr/lib/debug/.build-id/"

/* It reads and does not map, so a file that shrinks meanwhile raises no signal. */
static Elf *begin(int fd)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;

    if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
        return NULL;

    bool is_wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;

    /* With these, the true counts stand elsewhere, and libelf would allocate for billions. */
    if (!(is_wide ? header.wide.e_shnum : header.narrow.e_shnum) ||
        (is_wide ? header.wide.e_phnum : header.narrow.e_phnum) == PN_XNUM)
        return NULL;
    elf_version(EV_CURRENT);
    return elf_begin(fd, ELF_C_READ, NULL);
}

static Elf_Data *read_section(Elf_Scn *section, size_t limit)
{
    GElf_Shdr header;
    Elf_Data *data = section && gelf_getshdr(section, &header) && header.sh_size <= limit &&
                             !(header.sh_flags & SHF_COMPRESSED)
                         ? elf_getdata(section, NULL)
                         : NULL;

    return data && data->d_buf ? data : NULL;
}

static void read_build_id(struct symbol_table *table, Elf *elf)
{
    size_t notes = 0;
    GElf_Shdr header;

    for (Elf_Scn *section = NULL;
         notes < MAX_PROGRAM_HEADERS && (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_NOTE)
            continue;

        Elf_Data *data = read_section(section, MAX_NOTE_BYTES);
        size_t name_at, id_at;
        GElf_Nhdr sideband;

        notes++;
        for (size_t at = 0; data && (at = gelf_getnote(data, at, &sideband, &name_at, &id_at));)
            if (sideband.n_type == NT_GNU_BUILD_ID && sideband.n_namesz == sizeof(ELF_NOTE_GNU)) {
                table->build_id_size =
                    (uint8_t)(sideband.n_descsz < BUILD_ID_SIZE ? sideband.n_descsz
                                                                : BUILD_ID_SIZE);
                memcpy(table->build_id, (char *)data->d_buf + id_at, table->build_id_size);
            }
    }
}

static void read_segments(struct symbol_table *table, Elf *elf)
{
    GElf_Phdr header;

    for (int i = 0; i < MAX_PROGRAM_HEADERS && table->segment_count < SYMBOLS_MAX_SEGMENTS &&
                    gelf_getphdr(elf, i, &header);
         i++)
        if (header.p_type == PT_LOAD && (header.p_flags & PF_X))
            table->segments[table->segment_count++] =
                (struct segment){header.p_offset, header.p_filesz, header.p_vaddr};
}

static void read_functions(struct symbol_table *table, Elf *elf, GElf_Word type)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header = {0};
    GElf_Sym symbol;

    while ((section = elf_nextscn(elf, section)) &&
           !(gelf_getshdr(section, &header) && header.sh_type == type))
        continue;

    Elf_Data *symbols = read_section(section, SYMBOLS_MAX_SECTION_BYTES);
    Elf_Data *names =
        symbols ? read_section(elf_getscn(elf, header.sh_link), SYMBOLS_MAX_SECTION_BYTES) : NULL;

    for (int i = 0; names && gelf_getsym(symbols, i, &symbol); i++) {
        int kind = GELF_ST_TYPE(symbol.st_info);

        /* In a stripped file, one without a size would take in the nameless ones behind it. */
        if ((kind != STT_FUNC && kind != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF ||
            symbol.st_name >= names->d_size || (!symbol.st_size && type == SHT_DYNSYM))
            continue;

        const char *name = (const char *)names->d_buf + symbol.st_name;
        size_t left = names->d_size - symbol.st_name;

        if (!symbol_table_add(
                table, symbol.st_value, symbol.st_size, name,
                strnlen(name, left < SYMBOLS_MAX_NAME_BYTES ? left : SYMBOLS_MAX_NAME_BYTES)))
            break;
    }
}

static void read_debug_file(struct symbol_table *table)
{
    char path[sizeof(DEBUG_FOLDER) + 2 * BUILD_ID_SIZE + sizeof("/.debug")],
        *at = stpcpy(path, DEBUG_FOLDER);

    for (size_t i = 0; i < table->build_id_size; i++)
        at += sprintf(at, i ? "%02x" : "%02x/", table->build_id[i]);
    stpcpy(at, ".debug");

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    Elf *elf = fd < 0 ? NULL : begin(fd);

    if (elf)
        read_functions(table, elf, SHT_SYMTAB);
    elf_end(elf);
    if (fd >= 0)
        close(fd);
}

void symbol_table_read_elf(struct symbol_table *table, int fd)
{
    Elf *elf = begin(fd);

    if (elf && elf_kind(elf) == ELF_K_ELF) {
        read_segments(table, elf);
        read_build_id(table, elf);
        read_functions(table, elf, SHT_SYMTAB);
        if (!table->count)
            read_debug_file(table);
        if (!table->count)
            read_functions(table, elf, SHT_DYNSYM);
        symbol_table_finish(table);
    }
    elf_end(elf);
}
