#include "collectors/symbols/reader/program.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>

#include "collectors/base/bytes.h"
#include "collectors/symbols/reader/dwarf_data.h"
#include "collectors/symbols/reader/elf_symbols.h"

/* In anything larger, offsets would only scatter its samples. */
#define MAX_BYTES_WITH_OFFSETS 65536
#define ZDEBUG_SIZE_AT 4

static bool has_dwarf(const struct elf_file *file)
{
    return elf_file_section(file, ".debug_info", NULL) ||
           elf_file_section(file, ".zdebug_info", NULL);
}

const struct elf_file *program_dwarf_file(const struct program *program)
{
    if (has_dwarf(&program->file))
        return &program->file;
    return has_dwarf(&program->debug) ? &program->debug : NULL;
}

/* libdw inflates every compressed section at once. */
static double inflated_bytes(const struct elf_file *file)
{
    double bytes = 0;
    const char *name;
    GElf_Shdr header;
    GElf_Chdr packed;

    for (Elf_Scn *one = NULL; (one = elf_file_next_section(file, one, &header, &name));) {
        Elf_Data *old = strncmp(name, ".zdebug", 7) == 0 ? elf_section_data(one) : NULL;

        if ((header.sh_flags & SHF_COMPRESSED) && gelf_getchdr(one, &packed))
            bytes += (double)packed.ch_size;
        else if (old && old->d_size >= ZDEBUG_SIZE_AT + sizeof(uint64_t))
            bytes += (double)be64toh(load_u64((const uint8_t *)old->d_buf + ZDEBUG_SIZE_AT));
    }
    return bytes;
}

static bool is_too_large(const struct program *program, const struct elf_file *file)
{
    return inflated_bytes(file) + inflated_bytes(&program->shared) >
           (double)program->memory_bytes / 2;
}

void program_describe(struct program *program, struct file_facts *facts)
{
    const struct elf_file *dwarf_file = program_dwarf_file(program);

    facts->stamps[0] = program->file.stamp;
    facts->stamps[1] = program->debug.stamp;
    facts->stamps[2] = program->shared.stamp;
    facts->build_id_size = program->file.build_id_size;
    memcpy(facts->build_id, program->file.build_id, BUILD_ID_SIZE);
    elf_file_read_segments(&program->file, facts->segments);
    if (go_table_find(&program->go, &program->file))
        facts->lines = LINES_PRESENT;
    else if (dwarf_file)
        facts->lines = is_too_large(program, dwarf_file) ? LINES_TOO_LARGE : LINES_PRESENT;
}

/* NULL if there is none to use. */
static Dwarf *dwarf_of(struct program *program)
{
    const struct elf_file *file = program->has_dwarf ? NULL : program_dwarf_file(program);

    program->has_dwarf = true;
    if (!file || is_too_large(program, file))
        return program->dwarf;
    program->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (program->dwarf && program->shared.elf &&
        (program->shared_dwarf = dwarf_begin_elf(program->shared.elf, DWARF_C_READ, NULL)))
        dwarf_setalt(program->dwarf, program->shared_dwarf);
    return program->dwarf;
}

static void read_symbols(struct program *program, enum query_kind kind)
{
    struct range_table *table = kind == QUERY_DATA ? &program->objects : &program->functions;
    int type = kind == QUERY_DATA ? STT_OBJECT : STT_FUNC;

    if (program->has_symbols[kind])
        return;
    program->has_symbols[kind] = true;
    if (!program->mini.elf && !program->debug.elf)
        elf_symbols_open_mini(&program->mini, &program->file, program->memory_bytes / 4);
    elf_symbols_add(table, &program->file, type);
    elf_symbols_add(table, &program->debug, type);
    elf_symbols_add(table, &program->mini, type);
    range_table_sort_names(table);
    if (kind == QUERY_FUNCTION) {
        elf_symbols_add_stubs(&program->stubs, &program->file);
        range_table_sort(&program->stubs);
    }
}

static void find_function(struct program *program, uint64_t address, struct span *span,
                          struct answer_text *text)
{
    read_symbols(program, QUERY_FUNCTION);

    const struct range *function = range_table_find(&program->functions, address, span);
    const struct range *stub = function ? NULL : range_table_find(&program->stubs, address, span);
    const char *go = function || stub ? NULL : go_table_function(&program->go, address, span);

    if (function || stub)
        answer_text_add_symbol(text, function ? function->value : stub->value);
    if (stub)
        answer_text_printf(text, "@plt");
    if (go)
        answer_text_add(text, go);
}

static void find_line(struct program *program, uint64_t address, bool skips_dwarf,
                      struct answer_text *text)
{
    Dwarf *dwarf = skips_dwarf ? NULL : dwarf_of(program);
    int line;

    if (dwarf)
        dwarf_lines_find(&program->lines, dwarf, address, text);

    const char *file = text->length ? NULL : go_table_line(&program->go, address, &line);

    if (file) {
        answer_text_printf(text, "\t");
        answer_text_add(text, file);
        answer_text_printf(text, "\t%d\n", line);
    }
}

/* Indexing them reads every page of the DWARF, so its size has a limit of its own. */
static bool has_variables(struct program *program)
{
    Dwarf *dwarf = dwarf_of(program);
    GElf_Shdr header = {0};

    if (dwarf && !program->has_variables) {
        elf_file_section(program_dwarf_file(program), ".debug_info", &header);
        if (header.sh_size <= program->memory_bytes / 2)
            dwarf_data_index(&program->variables, dwarf);
    }
    program->has_variables = true;
    return program->variables.count > 0;
}

static void find_data(struct program *program, uint64_t address, bool skips_dwarf,
                      struct span *span, struct answer_text *text)
{
    read_symbols(program, QUERY_DATA);

    const struct range *object = range_table_find(&program->objects, address, span);

    if (!object)
        return;

    struct span part = {object->start, object->end};
    uint64_t named_start = object->start;

    answer_text_add_symbol(text, object->value);

    enum data_depth depth = !skips_dwarf && has_variables(program)
                                ? dwarf_data_find(&program->variables, program->dwarf, address,
                                                  &part, &named_start, text)
                                : DATA_OPAQUE;
    uint64_t size = part.end - part.start;
    bool has_offset =
        depth == DATA_UNNAMED ||
        (depth == DATA_OPAQUE && (size > sizeof(uint64_t) || named_start != part.start) &&
         size <= MAX_BYTES_WITH_OFFSETS);

    span_narrow(span, part.start, part.end);
    if (has_offset) {
        answer_text_printf(text, "+0x%" PRIx64, address - named_start);
        span_narrow(span, address, address + 1);
    }
}

void program_answer(struct program *program, const struct query *query, bool skips_dwarf,
                    struct span *span, struct answer_text *text)
{
    if (query->kind == QUERY_FUNCTION) {
        find_function(program, query->address, span, text);
    } else if (query->kind == QUERY_LINE) {
        find_line(program, query->address, skips_dwarf, text);
        span_narrow(span, query->address, query->address + 1);
    } else {
        find_data(program, query->address, skips_dwarf, span, text);
    }
}

bool program_is_cut(const struct program *program)
{
    return program->functions.is_cut || program->objects.is_cut;
}

void program_free(struct program *program)
{
    dwarf_lines_free(&program->lines);
    dwarf_end(program->dwarf);
    dwarf_end(program->shared_dwarf);
    range_table_free(&program->functions);
    range_table_free(&program->stubs);
    range_table_free(&program->objects);
    range_table_free(&program->variables);
    elf_file_close(&program->mini);
    elf_file_close(&program->shared);
    elf_file_close(&program->debug);
    elf_file_close(&program->file);
    *program = (struct program){0};
}
