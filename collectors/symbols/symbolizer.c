#include <stdlib.h>
#include <string.h>

#include "collectors/symbols/symbolizer_private.h"

/* In the memory of one mapping, which is 80 bytes. */
#define LIVE_PROCESS_LIMIT ((size_t)400 * 1000)
#define PROCESS_LIMIT ((size_t)16 * 1000 * 1000)
#define LIVE_NAME_BYTES ((size_t)8 * 1024 * 1024)
#define NAME_BYTES ((size_t)256 * 1024 * 1024)

#define TIDY_EVERY_NS (5 * NS_PER_SECOND)
/* Samples wait for a minute at most. */
#define IDLE_PROCESS_STAYS_NS (150 * NS_PER_SECOND)
#define IDLE_FILE_STAYS_NS (600 * NS_PER_SECOND)
#define BROKEN_STAYS_NS (600 * NS_PER_SECOND)

#define KERNEL_MAPPING "[kernel.kallsyms]"

struct symbolizer *symbolizer_new(const struct symbolizer_plan *plan)
{
    struct symbolizer *symbolizer = calloc(1, sizeof(*symbolizer));

    if (!symbolizer)
        return NULL;
    symbolizer->plan = *plan;
    symbolizer->processes.limit = plan->has_budget ? LIVE_PROCESS_LIMIT : PROCESS_LIMIT;
    symbolizer->kernel_locator.kind = LOOKUP_KERNEL;
    symbolizer->lookups.processes = &symbolizer->processes;
    symbolizer->lookups.files = &symbolizer->files;
    symbolizer->lookups.is_live = plan->procfs != NULL;
    symbolizer->lookups.has_budget = plan->has_budget;
    symbolizer->lookups.recorded_wall_ns = plan->recorded_wall_ns;
    symbolizer->lookups.reader.supply = plan->readers;
    for (size_t i = 0; plan->bpf_programs && i < plan->bpf_programs->count; i++) {
        const struct bpf_program *program = &plan->bpf_programs->items[i];

        symbolizer_take_sideband(
            symbolizer, &(struct sideband){SIDEBAND_KERNEL_CODE, .start = program->start,
                                           .size = program->size, .text = program->prefix});
    }
    return symbolizer;
}

void symbolizer_begin(struct symbolizer *symbolizer, int64_t now_ns, int64_t wall_ns, bool has_gap)
{
    symbolizer->now_ns = (uint64_t)now_ns;
    symbolizer->lookups.wall_ns = wall_ns;
    symbolizer->lookups.wall_less_monotonic_ns = wall_ns - now_ns;
    if (has_gap)
        symbolizer->gap_ns = symbolizer->now_ns;
}

static void take_build_id(struct symbolizer *symbolizer, const struct sideband *sideband)
{
    const char *path = sideband->text;
    bool is_repeated = map_find(&symbolizer->listed_files, path, strlen(path)) != NULL;
    struct listed_file *listed =
        map_insert(&symbolizer->listed_files, path, strlen(path), sizeof(*listed));

    if (strcmp(path, KERNEL_MAPPING) == 0)
        memcpy(symbolizer->kernel_locator.build_id, sideband->build_id, BUILD_ID_SIZE);
    if (!listed)
        return;
    listed->is_ambiguous |=
        is_repeated && memcmp(listed->build_id, sideband->build_id, BUILD_ID_SIZE) != 0;
    memcpy(listed->build_id, sideband->build_id, BUILD_ID_SIZE);
}

static void note_listed_file(struct symbolizer *symbolizer, const struct sideband *mapping)
{
    struct listed_file *listed =
        map_find(&symbolizer->listed_files, mapping->text, strlen(mapping->text));

    if (!listed || !mapping->id)
        return;
    listed->is_ambiguous |=
        (listed->inode && listed->inode != mapping->id) ||
        (listed->generation && mapping->generation && listed->generation != mapping->generation);
    listed->inode = mapping->id;
    listed->generation = mapping->generation ? mapping->generation : listed->generation;
}

void symbolizer_take_sideband(struct symbolizer *symbolizer, const struct sideband *sideband)
{
    static const uint8_t none[BUILD_ID_SIZE];

    if (sideband->kind == SIDEBAND_BUILD_ID) {
        take_build_id(symbolizer, sideband);
        return;
    }
    if (sideband->kind == SIDEBAND_CODE && sideband->pid <= 0 &&
        strcmp(sideband->text, KERNEL_MAPPING "_text") == 0) {
        symbolizer->kernel_locator.start = sideband->offset;
        if (memcmp(sideband->build_id, none, BUILD_ID_SIZE) != 0)
            memcpy(symbolizer->kernel_locator.build_id, sideband->build_id, BUILD_ID_SIZE);
    }

    if (sideband->kind == SIDEBAND_CODE)
        note_listed_file(symbolizer, sideband);

    struct process *process = processes_take_sideband(&symbolizer->processes, sideband);

    if (process) {
        process->touched_ns = symbolizer->now_ns;
        process->runs_guests |= sideband->kind == SIDEBAND_NAME && is_vcpu_name(sideband->text);
    }
}

/* A short-lived process in a container may have left no relative there. */
static void note_resident(struct symbolizer *symbolizer, const struct inquiry *inquiry)
{
    const uint64_t *cgroup = &inquiry->sample->cgroup_id;
    const struct process *process = inquiry->process;
    int32_t *resident =
        process && process->maps_read_ns && !process->exited_ns
            ? map_insert(&symbolizer->residents, cgroup, sizeof(*cgroup), sizeof(*resident))
            : NULL;

    if (resident)
        *resident = process->pid;
}

bool symbolizer_describe(struct symbolizer *symbolizer, const struct sample *sample, double weight,
                         unsigned naming, struct sample_names *names)
{
    struct inquiry inquiry = {symbolizer,
                              sample,
                              processes_find(&symbolizer->processes, sample->pid),
                              {sample->time_ns, weight, sample->tid},
                              .is_complete = true};
    const struct code_names *code = &symbolizer->code;

    if (!sample->in_guest)
        inquiry_refresh_maps(&inquiry, (naming & BIT(NAMES_DATA)) && sample->data_address);
    /* Its addresses may be the guest's, which mean nothing in the host's files. */
    if (sample->in_guest || (inquiry.process && inquiry.process->runs_guests)) {
        *names = (struct sample_names){"[guest]", "[guest]", .data = "[guest]"};
        return inquiry.is_complete;
    }
    note_resident(symbolizer, &inquiry);
    name_code(&inquiry, sample->code_address, sample->mode, false, naming & BIT(NAMES_LINES),
              &symbolizer->code);
    *names = (struct sample_names){
        code->symbol,
        code->object,
        code->build_id,
        code->offset,
        code->source,
        .code_caveat = code->caveat,
        .line_caveat =
            code->caveat && (!code->source || code->has_name) ? code->caveat : code->line_caveat,
        .stack_caveat = sample->call_chain ? code->caveat : CAVEAT_NO_STACK,
        .lacks_perf_map = code->is_generated && !code->has_name};
    if ((naming & BIT(NAMES_CALLERS)) && sample->call_chain)
        names->callers = name_callers(&inquiry);
    if (naming & BIT(NAMES_DATA))
        name_data(&inquiry, names);
    return inquiry.is_complete;
}

enum lookup_progress symbolizer_look_up(struct symbolizer *symbolizer, int64_t patience_ns,
                                        bool is_last_chance)
{
    return lookups_run(&symbolizer->lookups, monotonic_now_ns() + (uint64_t)patience_ns,
                       is_last_chance);
}

void symbolizer_forget_perf_maps(struct symbolizer *symbolizer)
{
    symbolizer->lookups.round++;
    map_foreach (struct process, process, &symbolizer->processes.by_pid)
        process->perf_map = NULL;
}

static void mark_object(struct code_object *object)
{
    if (object)
        object->is_used = true;
}

static void mark_mappings(const struct mappings *mappings)
{
    for (size_t i = 0; i < mappings->count; i++) {
        mappings->items[i].file->is_used = true;
        mark_object(mappings->items[i].object);
    }
}

static uint64_t before(const struct symbolizer *symbolizer, uint64_t age_ns)
{
    return symbolizer->now_ns > age_ns ? symbolizer->now_ns - age_ns : 0;
}

static void forget_unused(struct symbolizer *symbolizer, uint64_t oldest_waiting_ns)
{
    struct processes *processes = &symbolizer->processes;
    uint64_t exited_ns = before(symbolizer, TIDY_EVERY_NS);

    processes_expire(processes,
                     oldest_waiting_ns && oldest_waiting_ns < exited_ns ? oldest_waiting_ns
                                                                        : exited_ns,
                     before(symbolizer, IDLE_PROCESS_STAYS_NS));
    map_foreach (int32_t, resident, &symbolizer->residents)
        if (!processes_find(processes, *resident))
            map_remove(&symbolizer->residents, resident);

    map_foreach (const struct process, process, &processes->by_pid) {
        mark_mappings(&process->code);
        mark_mappings(&process->data);
        mark_object(process->perf_map);
    }
    map_foreach (const struct want, want, &symbolizer->lookups.wants)
        mark_object(want->object);
    map_foreach (struct mapped_file, file, &processes->files) {
        file->broken_ns =
            file->broken_ns < before(symbolizer, BROKEN_STAYS_NS) ? 0 : file->broken_ns;
        file->is_used |= file->broken_ns != 0;
    }
    mark_mappings(&processes->kernel_code);
    mark_mappings(&symbolizer->lookups.maps.code);
    mark_mappings(&symbolizer->lookups.maps.data);
    mark_object(symbolizer->lookups.is_asking ? symbolizer->lookups.object : NULL);
    mark_object(symbolizer->kernel);
    mark_object(symbolizer->bpf);
    code_files_sweep(&symbolizer->files, symbolizer->now_ns,
                     before(symbolizer, IDLE_FILE_STAYS_NS));
    processes_sweep_files(processes);
}

void symbolizer_end(struct symbolizer *symbolizer, uint64_t oldest_waiting_ns)
{
    size_t limit = symbolizer->plan.has_budget ? LIVE_NAME_BYTES : NAME_BYTES;

    if (!oldest_waiting_ns)
        wants_clear(&symbolizer->lookups.wants);
    lookups_rest(&symbolizer->lookups);
    if (symbolizer->files.bytes > limit)
        code_files_shrink(&symbolizer->files, limit / 4 * 3);
    if (symbolizer->plan.has_budget &&
        symbolizer->now_ns - symbolizer->tidied_ns >= TIDY_EVERY_NS) {
        forget_unused(symbolizer, oldest_waiting_ns);
        symbolizer->tidied_ns = symbolizer->now_ns;
    }
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    lookups_free(&symbolizer->lookups);
    code_files_free(&symbolizer->files);
    processes_free(&symbolizer->processes);
    map_free(&symbolizer->residents);
    map_free(&symbolizer->listed_files);
    free(symbolizer);
}
