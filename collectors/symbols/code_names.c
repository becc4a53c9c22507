#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "collectors/symbols/symbolizer_private.h"

#define HUGE_PAGE_BYTES ((uint64_t)2 * 1024 * 1024)

static struct code_object *special_object(struct symbolizer *symbolizer, const char *path,
                                          uint64_t tenant, uint64_t round, struct locator locator)
{
    const struct object_key key = {
        processes_get_file(&symbolizer->processes, &(struct sideband){.id = tenant, .text = path}),
        tenant, round};
    struct code_object *object = code_files_get_object(&symbolizer->files, &key);

    if (object)
        object->locator = locator;
    return object;
}

static void take_name(struct code_names *names, const struct known_name *name, const char *if_none)
{
    names->has_name = name && *name->text;
    names->caveat = names->has_name ? NULL : name ? if_none : CAVEAT_BUSY;
    if (names->has_name)
        names->symbol = name->text;
}

/* From before a gap in the records, its place may since have gone to another program. */
static void name_bpf(struct inquiry *inquiry, const struct mapping *program,
                     struct code_names *names)
{
    struct symbolizer *symbolizer = inquiry->symbolizer;
    const char *recorded = program->file->path;

    names->object = strncmp(recorded, "bpf_", 4) == 0 ? "[bpf]" : NAME_KERNEL;
    if (!symbolizer->plan.procfs || program->from_ns > symbolizer->gap_ns) {
        take_name(names, &(struct known_name){.text = recorded}, CAVEAT_KERNEL);
        return;
    }
    if (!symbolizer->bpf || (symbolizer->bpf->locator.inode != symbolizer->gap_ns &&
                             symbolizer->bpf->locator.inode < inquiry->waiter.time_ns &&
                             symbolizer->bpf->checked_ns < inquiry->waiter.time_ns))
        symbolizer->bpf =
            special_object(symbolizer, "[bpf]", 0, symbolizer->gap_ns,
                           (struct locator){.kind = LOOKUP_KERNEL, .inode = symbolizer->gap_ns});

    struct code_object *object = symbolizer->bpf;

    names->caveat = CAVEAT_KERNEL_HIDDEN;
    if (object && !object->file && !inquiry_is_fresh(inquiry, object))
        names->caveat = CAVEAT_BUSY;
    if (!object || !object->file)
        return;

    const struct known_name *listed = inquiry_ask(inquiry, object, QUERY_FUNCTION, program->start);

    if (listed && strncmp(listed->text, recorded, strlen(recorded)) != 0)
        names->caveat = CAVEAT_KERNEL;
    else
        take_name(names, listed, CAVEAT_KERNEL);
}

static void name_kernel_code(struct inquiry *inquiry, uint64_t address, struct code_names *names)
{
    struct symbolizer *symbolizer = inquiry->symbolizer;
    const struct mapping *program = mappings_find(&symbolizer->processes.kernel_code, address,
                                                  (struct moment){0, inquiry->waiter.time_ns});

    names->object = NAME_KERNEL;
    names->is_mapped = true;
    if (program && program->file->path[0]) {
        name_bpf(inquiry, program, names);
        return;
    }
    if (!symbolizer->kernel)
        symbolizer->kernel =
            special_object(symbolizer, NAME_KERNEL, 0, 0, symbolizer->kernel_locator);

    struct code_object *kernel = symbolizer->kernel;
    const struct known_name *name =
        kernel && kernel->file ? inquiry_ask(inquiry, kernel, QUERY_FUNCTION, address) : NULL;
    /* Only the core stays as it is. */
    bool is_sure = !kernel || (name && strcmp(name->module, NAME_KERNEL) == 0) ||
                   inquiry_is_fresh(inquiry, kernel);

    if (is_sure && (!kernel || !kernel->file))
        names->caveat = CAVEAT_KERNEL_HIDDEN;
    else
        take_name(names, name, CAVEAT_KERNEL);
    if (name && names->has_name)
        names->object = name->module;
}

static void name_generated_code(struct inquiry *inquiry, uint64_t address, struct code_names *names)
{
    static const char *const caveats[RUNTIME_COUNT] = {[RUNTIME_OTHER] = CAVEAT_GENERATED,
                                                       [RUNTIME_JAVA] = CAVEAT_JAVA,
                                                       [RUNTIME_NODE] = CAVEAT_NODE,
                                                       [RUNTIME_DOTNET] = CAVEAT_DOTNET};
    struct process *process = inquiry->process;

    if (!process->perf_map)
        process->perf_map = special_object(
            inquiry->symbolizer, "[perf map]", (uint64_t)process->pid,
            inquiry->symbolizer->lookups.round, (struct locator){.kind = LOOKUP_PERF_MAP});

    struct code_object *map = process->perf_map;

    names->is_generated = true;
    names->caveat =
        map && !inquiry_is_fresh(inquiry, map) ? CAVEAT_BUSY : caveats[process->runtime];
    if (map && map->file)
        take_name(names, inquiry_ask(inquiry, map, QUERY_FUNCTION, address),
                  map->file->is_cut ? CAVEAT_BROKEN : caveats[process->runtime]);
}

static void name_by_offset(struct code_names *names, const char *path, uint64_t offset)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

    snprintf(names->address_name, sizeof(names->address_name), "%.255s+0x%" PRIx64, name, offset);
    names->symbol = names->address_name;
}

static void name_line(struct inquiry *inquiry, const struct place *place, struct code_names *names)
{
    const struct code_file *file = place->object->file;
    const struct known_name *line =
        file->facts.lines == LINES_PRESENT
            ? inquiry_ask(inquiry, place->object, QUERY_LINE, place->address)
            : NULL;

    if (line && *line->text)
        names->source = line->text;
    else if (file->skips_dwarf || file->facts.lines == LINES_TOO_LARGE)
        names->line_caveat = CAVEAT_LARGE_DWARF;
    else
        names->line_caveat =
            line || file->facts.lines != LINES_PRESENT ? CAVEAT_NO_LINES : CAVEAT_BUSY;
}

static void name_place(struct inquiry *inquiry, const struct place *place, bool with_line,
                       struct code_names *names)
{
    const struct code_file *file = place->object->file;

    names->build_id = file->build_id[0] ? file->build_id : NULL;
    take_name(names, inquiry_ask(inquiry, place->object, QUERY_FUNCTION, place->address),
              file->is_cut ? CAVEAT_BROKEN : CAVEAT_STRIPPED);
    if (place->object->is_unchecked)
        names->caveat = CAVEAT_UNCHECKED;
    if (with_line)
        name_line(inquiry, place, names);
}

/* Some servers copy their code onto anonymous huge pages at the same addresses. */
static bool find_moved_code(struct inquiry *inquiry, const struct mapping *mapping,
                            uint64_t address, struct place *place)
{
    if ((mapping->start | mapping->end) % HUGE_PAGE_BYTES)
        return false;
    if (!inquiry_find_image(inquiry, address, place)) {
        struct mapping *head =
            inquiry_find_mapping(inquiry, mapping->start - 1, MAPPING_DATA, false);

        if (!head || head->offset || head->file->path[0] != '/' || head->file->is_generated ||
            !inquiry_is_in_image(inquiry, head, MAPPING_DATA, address, place))
            return false;
    }

    const struct segment *segment = code_file_segment(place->object->file, place->address);
    uint64_t end = segment->address + segment->memory_size;

    return segment->is_code && mapping->start - place->bias + HUGE_PAGE_BYTES > segment->address &&
           mapping->end - place->bias < end + HUGE_PAGE_BYTES;
}

static void name_user_code(struct inquiry *inquiry, struct mapping *mapping, uint64_t address,
                           bool with_line, struct code_names *names)
{
    const char *path = mapping->file->path;
    struct place place = {0};

    names->is_mapped = true;
    names->object = *path ? path : "[anonymous]";
    if (!mapping->file->is_generated) {
        names->offset = address - mapping->start + mapping->offset;
        place.object = *path == '/' || strcmp(path, "[vdso]") == 0
                           ? inquiry_identify(inquiry, mapping, &names->caveat)
                           : NULL;
        if (place.object && !code_file_bias(place.object->file, mapping, true, &place.bias)) {
            names->caveat = CAVEAT_BROKEN;
            place.object = NULL;
        }
        place.address = address - place.bias;
    } else if (find_moved_code(inquiry, mapping, address, &place)) {
        const struct segment *segment = code_file_segment(place.object->file, place.address);

        names->object = place.object->mapped->path;
        names->offset = place.address - segment->address + segment->offset;
    } else {
        name_generated_code(inquiry, address, names);
        return;
    }
    if (place.object)
        name_place(inquiry, &place, with_line, names);
    /* The offset of anything else may be an address, which is not ours to show. */
    if (!place.object && *path != '/' && strcmp(path, "[vdso]") != 0)
        names->offset = 0;
    else if (!names->has_name)
        name_by_offset(names, names->object, names->offset);
}

void name_code(struct inquiry *inquiry, uint64_t address, enum cpu_mode mode, bool is_caller,
               bool with_line, struct code_names *names)
{
    const struct process *process = inquiry->process;
    struct mapping *mapping =
        mode == MODE_USER ? inquiry_find_mapping(inquiry, address, MAPPING_CODE, !is_caller) : NULL;

    memset(names, 0, offsetof(struct code_names, address_name));
    names->symbol = names->object = NAME_UNKNOWN;
    if (mode == MODE_KERNEL)
        name_kernel_code(inquiry, address, names);
    else if (mapping)
        name_user_code(inquiry, mapping, address, with_line, names);
    else if (mode != MODE_USER)
        names->caveat = CAVEAT_NO_ADDRESS;
    else if (inquiry->symbolizer->processes.is_cut || (process && process->is_cut))
        names->caveat = CAVEAT_FULL;
    else
        names->caveat = inquiry->is_complete ? CAVEAT_UNMAPPED : CAVEAT_BUSY;
}
