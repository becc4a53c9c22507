#include "collectors/symbols/process_maps.h"

#include <string.h>

/* The reader has a limit of its own, but is not trusted. */
#define MAX_MAPPINGS 131072

void process_maps_add(struct process_maps *maps, struct processes *processes,
                      const struct item *item)
{
    bool is_code = item->is.kind == MAPPING_CODE;
    struct mappings *list = is_code ? &maps->code : &maps->data;
    const struct sideband named = {
        .id = item->is.inode, .device = item->is.device, .text = item->text};
    const struct mapping mapping = {
        item->is.start,           item->is.end,
        item->is.offset,          .until_ns = TIME_NEVER,
        .seen_ns = maps->read_ns, .file = processes_get_file(processes, &named)};

    maps->runs_guests |= strstr(item->text, "anon_inode:kvm-vcpu") != NULL;
    maps->is_cut |= !mapping.file || list->count == MAX_MAPPINGS || !mappings_add(list, &mapping);
}

static bool agrees(const struct mapping *known, const struct mapping *read)
{
    if (known->end < read->end || known->file->inode != read->file->inode)
        return false;
    return !read->file->inode || known->start - known->offset == read->start - read->offset;
}

/* Gives each the time from which it counts, and marks those that are known already. */
static void compare(struct process_maps *maps, struct process *process, struct moment moment)
{
    for (size_t i = 0; i < process->code.count; i++)
        process->code.items[i].is_confirmed = false;
    for (size_t i = 0; i < maps->code.count; i++) {
        struct mapping *read = &maps->code.items[i];
        struct mapping *known = mappings_find_last(&process->code, read->start, moment);

        if (!known)
            read->from_ns = moment.since_ns;
        else if (known->until_ns != TIME_NEVER)
            read->from_ns = known->until_ns;
        else if (agrees(known, read))
            read->is_confirmed = known->is_confirmed = true;
        else if (!maps->may_lack_records)
            read->from_ns =
                moment.at_ns; /* its record is still on its way, and has the true time */
        else
            read->from_ns =
                known->from_ns > process->maps_read_ns ? known->from_ns : process->maps_read_ns;
    }
}

static void apply_code(struct process_maps *maps, struct processes *processes,
                       struct process *process, struct moment moment)
{
    compare(maps, process, moment);
    for (size_t i = 0; i < process->code.count; i++) {
        struct mapping *known = &process->code.items[i];

        if (!known->is_confirmed && known->from_ns <= moment.at_ns && known->until_ns == TIME_NEVER)
            known->until_ns = moment.at_ns;
    }
    for (size_t i = 0; i < maps->code.count; i++)
        if (!maps->code.items[i].is_confirmed)
            processes_add_mapping(processes, process, &maps->code.items[i], MAPPING_CODE);
}

void process_maps_apply(struct process_maps *maps, struct processes *processes)
{
    struct process *process = processes_find(processes, maps->pid);

    if (!process)
        return;

    struct moment moment = {process_state_at(process, TIME_LATEST).moment.since_ns, maps->read_ns};

    /* After an exec meanwhile, they may be of either program. */
    if (moment.since_ns > moment.at_ns)
        return;
    if (maps->code.count) {
        process->is_cut = maps->is_cut;
        process->runs_guests =
            maps->runs_guests || (process->runs_guests && !maps->may_lack_records);
        apply_code(maps, processes, process, moment);
        processes->size -= process->data.count;
        mappings_free(&process->data);
        for (size_t i = 0; i < maps->data.count; i++) {
            maps->data.items[i].from_ns = moment.since_ns;
            processes_add_mapping(processes, process, &maps->data.items[i], MAPPING_DATA);
        }
    }
    process->maps_read_ns = maps->read_ns;
    process->mappings_when_read = process->code.count;
    process->data_samples = 0;
}

void process_maps_free(struct process_maps *maps)
{
    mappings_free(&maps->code);
    mappings_free(&maps->data);
}
