#include "collectors/symbols/reader/go_table.h"

#include <string.h>

#include "collectors/base/bytes.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum {
    QUANTUM_AT = 6,
    POINTER_SIZE_AT = 7,
    TEXT_START_AT = 24,
    HEADER_BYTES = 72,
    MODULE_TEXT_AT = 176,
    /* In a function's record. */
    NAME_AT = 4,
    FILES_AT = 20,
    LINES_AT = 24,
    FIRST_UNIT_AT = 32,
};

/* Each gives 0 or NULL past the end. */
static uint32_t word_at(const struct go_table *table, uint64_t at)
{
    return at <= table->size - sizeof(uint32_t) ? load_u32(table->bytes + at) : 0;
}

static const char *text_at(const struct go_table *table, uint64_t at)
{
    return at < table->size && table->bytes[at] && memchr(table->bytes + at, 0, table->size - at)
               ? (const char *)table->bytes + at
               : NULL;
}

static uint32_t take_varint(const struct go_table *table, uint64_t *at)
{
    uint32_t value = 0;

    for (unsigned shift = 0; shift < 32 && *at < table->size; shift += 7) {
        uint8_t byte = table->bytes[(*at)++];

        value |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

bool go_table_parse(struct go_table *table, const uint8_t *bytes, size_t size)
{
    *table = (struct go_table){0};
    if (size < HEADER_BYTES || (load_u32(bytes) != MAGIC_1_18 && load_u32(bytes) != MAGIC_1_20) ||
        load_u16(bytes + 4) || !bytes[QUANTUM_AT] || bytes[POINTER_SIZE_AT] != 8)
        return false;

    const struct go_table found = {bytes,
                                   size,
                                   load_u64(bytes + 8),
                                   load_u64(bytes + TEXT_START_AT),
                                   load_u64(bytes + 32),
                                   load_u64(bytes + 40),
                                   load_u64(bytes + 48),
                                   load_u64(bytes + 56),
                                   load_u64(bytes + 64)};

    if (!found.function_count || found.names_at < HEADER_BYTES || found.functions_at >= size ||
        found.function_count >= (size - found.functions_at) / 8)
        return false;
    *table = found;
    return true;
}

/* With an external linker the table can lie anywhere in a section. Gives its address, or 0. */
static uint64_t search_section(struct go_table *table, const struct elf_file *file,
                               const char *name)
{
    GElf_Shdr header;
    Elf_Data *data = elf_section_data(elf_file_section(file, name, &header));

    for (size_t at = 0; data && at < data->d_size; at += 8)
        if (go_table_parse(table, (const uint8_t *)data->d_buf + at, data->d_size - at))
            return header.sh_addr + at;
    return 0;
}

/* From Go 1.26 on, only the description of the module has it. */
static uint64_t text_start_of_module(const struct elf_file *file)
{
    GElf_Shdr header;
    Elf_Data *module = elf_section_data(elf_file_section(file, ".go.module", &header));

    if (!module || module->d_size < MODULE_TEXT_AT + sizeof(uint64_t))
        return 0;
    return elf_file_relocate(file, header.sh_addr + MODULE_TEXT_AT,
                             load_u64((const uint8_t *)module->d_buf + MODULE_TEXT_AT));
}

bool go_table_find(struct go_table *table, const struct elf_file *file)
{
    uint64_t address = search_section(table, file, ".gopclntab");

    if (!address)
        address = search_section(table, file, ".data.rel.ro.gopclntab");
    if (!address && elf_file_section(file, ".go.buildinfo", NULL))
        address = search_section(table, file, ".data.rel.ro");
    if (address)
        table->text_start = elf_file_relocate(file, address + TEXT_START_AT, table->text_start);
    if (address && !table->text_start)
        table->text_start = text_start_of_module(file);
    if (!table->text_start)
        *table = (struct go_table){0};
    return table->bytes != NULL;
}

static uint64_t entry_of(const struct go_table *table, uint64_t index)
{
    return table->text_start + word_at(table, table->functions_at + 8 * index);
}

/* Where its record is, or 0. `place` becomes the function with its padding, or the gap. */
static uint64_t find_record(const struct go_table *table, uint64_t address, struct span *place)
{
    uint64_t next = 0;

    *place = SPAN_ALL;
    if (!table->bytes)
        return 0;
    for (uint64_t high = table->function_count + 1; next < high;) {
        uint64_t middle = (next + high) / 2;

        if (entry_of(table, middle) <= address)
            next = middle + 1;
        else
            high = middle;
    }
    place->start = next ? entry_of(table, next - 1) : 0;
    if (next > table->function_count)
        return 0;
    place->end = entry_of(table, next);
    return next ? table->functions_at + word_at(table, table->functions_at + 8 * next - 4) : 0;
}

/* The value that holds `offset` bytes into a function. Past its last, -1 and its length. */
static int32_t value_at(const struct go_table *table, uint64_t field, uint64_t offset,
                        uint64_t *length)
{
    uint64_t first = word_at(table, field), at = table->values_at + first;
    uint32_t value = UINT32_MAX;

    *length = 0;
    for (bool is_first = true; first; is_first = false) {
        uint32_t change = take_varint(table, &at);

        if (!change && !is_first)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        *length += (uint64_t)take_varint(table, &at) * table->bytes[QUANTUM_AT];
        if (offset < *length)
            return (int32_t)value;
    }
    return -1;
}

/* C code may lie between two of Go's functions, so each ends where its lines do. */
const char *go_table_function(const struct go_table *table, uint64_t address, struct span *span)
{
    struct span place;
    uint64_t record = find_record(table, address, &place), length = 0;

    span_narrow(span, place.start, place.end);
    if (record)
        value_at(table, record + LINES_AT, UINT64_MAX, &length);
    if (address - place.start >= length) {
        span_narrow(span, place.start + length, place.end);
        return NULL;
    }
    span_narrow(span, place.start, place.start + length);
    return text_at(table, table->names_at + word_at(table, record + NAME_AT));
}

const char *go_table_line(const struct go_table *table, uint64_t address, int *line)
{
    struct span place;
    uint64_t record = find_record(table, address, &place), length;
    int32_t file = record ? value_at(table, record + FILES_AT, address - place.start, &length) : -1;

    *line = file < 0 ? 0 : value_at(table, record + LINES_AT, address - place.start, &length);
    if (*line <= 0)
        return NULL;

    uint64_t unit = (uint64_t)word_at(table, record + FIRST_UNIT_AT) + (uint32_t)file;

    return text_at(table, table->files_at + word_at(table, table->units_at + 4 * unit));
}
