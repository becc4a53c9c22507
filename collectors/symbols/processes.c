#include "collectors/symbols/processes.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Reading them holds a lock that the process's own page faults may need. */
#define MAX_MAP_LINES 100000
#define MAX_MAPPINGS_SEARCHED 4096

struct process *processes_find(const struct processes *processes, int32_t pid)
{
    return map_find(&processes->by_pid, &pid, sizeof(pid));
}

struct process *processes_get(struct processes *processes, int32_t pid)
{
    struct process *process =
        processes->by_pid.count == PROCESSES_LIMIT
            ? processes_find(processes, pid)
            : map_insert(&processes->by_pid, &pid, sizeof(pid), sizeof(*process));

    if (process)
        process->pid = pid;
    return process;
}

bool processes_are_full(const struct processes *processes)
{
    return processes->by_pid.count == PROCESSES_LIMIT ||
           processes->mapping_bytes >= PROCESSES_MAX_MAPPING_BYTES;
}

void process_unmap_all(struct processes *processes, struct process *process)
{
    for (struct mapping *mapping; (mapping = process->newest); free(mapping)) {
        process->newest = mapping->older;
        processes->mapping_bytes -= sizeof(*mapping) + strlen(mapping->path);
    }
}

void processes_clear(struct processes *processes)
{
    map_foreach (struct process, process, &processes->by_pid)
        process_unmap_all(processes, process);
    map_free(&processes->by_pid);
    *processes = (struct processes){0};
}

void process_map(struct processes *processes, struct process *process,
                 const struct sideband *sideband)
{
    size_t length = strlen(sideband->text);
    struct mapping *mapping = processes->mapping_bytes < PROCESSES_MAX_MAPPING_BYTES
                                  ? malloc(sizeof(*mapping) + length + 1)
                                  : NULL;

    if (!mapping)
        return;
    *mapping =
        (struct mapping){process->newest, sideband->kind,   sideband->time_ns, sideband->start,
                         sideband->size,  sideband->offset, .id = sideband->id};
    memcpy(mapping->build_id, sideband->build_id, BUILD_ID_SIZE);
    memcpy(mapping->path, sideband->text, length + 1);
    process->newest = mapping;
    processes->mapping_bytes += sizeof(*mapping) + length;
}

/* Lines are "START-END rwxp OFFSET DEVICE INODE PATH". */
void process_read_maps(struct processes *processes, struct process *process, FILE *maps)
{
    char line[PATH_MAX + 128];

    for (size_t count = 0; count < MAX_MAP_LINES && fgets(line, sizeof(line), maps); count++) {
        char *rest = line, *fields[5];

        /* A zombie's file is empty, and it keeps what was known of it. */
        if (!count) {
            process_unmap_all(processes, process);
            process->runs_guests = false;
        }
        line[strcspn(line, "\n")] = '\0';
        for (size_t i = 0; i < 5; i++)
            fields[i] = strsep(&rest, " ");
        process->runs_guests |= rest && strstr(rest, "anon_inode:kvm-vcpu");
        if (!fields[4] || !strchr(fields[1], 'x') || !strchr(fields[0], '-'))
            continue;

        struct sideband sideband = {SIDEBAND_MAPPING, .start = strtoull(fields[0], NULL, 16),
                                    .offset = strtoull(fields[2], NULL, 16),
                                    .text = rest ? rest + strspn(rest, " ") : ""};

        sideband.size = strtoull(strchr(fields[0], '-') + 1, NULL, 16) - sideband.start;
        process_map(processes, process, &sideband);
    }
}

static bool is_later(const struct mapping *mapping, const struct mapping *known)
{
    return !known || mapping->time_ns > known->time_ns;
}

/* A recording's sideband records are not in the order of their times. */
struct process_state process_state_at(const struct process *process, uint64_t address,
                                      uint64_t time_ns)
{
    struct process_state state = {0};
    size_t searched = 0;

    for (struct mapping *one = process->newest; one && searched++ < MAX_MAPPINGS_SEARCHED;
         one = one->older) {
        if (time_ns && one->time_ns > time_ns)
            continue;
        if (address - one->start < one->size && is_later(one, state.mapping))
            state.mapping = one;
        else if (one->kind == SIDEBAND_NAME && is_later(one, state.name))
            state.name = one;
        else if (one->kind == SIDEBAND_FORK && is_later(one, state.fork))
            state.fork = one;
    }
    /* Those are of an earlier process that had the same id. */
    if (state.mapping && state.fork && is_later(state.fork, state.mapping))
        state.mapping = NULL;
    if (state.name && state.fork && is_later(state.fork, state.name))
        state.name = NULL;
    return state;
}
