/* What is known of processes: their names, and where their code lies. */
#pragma once

#include <stdio.h>

#include "collectors/base/map.h"
#include "collectors/symbols/table.h"

#define PROCESS_NAME_SIZE 64
/* Together they bound the memory to some tens of megabytes. */
#define PROCESSES_LIMIT 32768
#define PROCESSES_MAX_MAPPING_BYTES ((size_t)32 * 1024 * 1024)

/* In a recording, a change of name is one too, with no size. So is a fork. */
struct mapping {
    struct mapping *older;
    enum sideband_kind kind;
    uint64_t time_ns;
    uint64_t start, size, offset;
    uint64_t id; /* the file's inode, or the parent of a fork */
    uint8_t build_id[BUILD_ID_SIZE];
    bool was_tried;
    int64_t checked_ns;
    const struct symbol_table *table; /* may be NULL */
    char path[];
};

struct process {
    int32_t pid;
    char name[PROCESS_NAME_SIZE]; /* only of a live one */
    uint64_t named_ns;            /* by the latest sideband record, on perf's clock */
    bool runs_guests;
    struct mapping *newest;
    int64_t checked_ns, mapped_ns;
};

/* What held for a process at one time. Each may be NULL. */
struct process_state {
    struct mapping *mapping;
    const struct mapping *name, *fork;
};

struct processes {
    struct map by_pid;
    size_t mapping_bytes;
};

struct process *processes_find(const struct processes *processes, int32_t pid);
/* Adds it if need be. NULL if there is no room. */
struct process *processes_get(struct processes *processes, int32_t pid);
bool processes_are_full(const struct processes *processes);
void processes_clear(struct processes *processes);

void process_map(struct processes *processes, struct process *process,
                 const struct sideband *sideband);
void process_unmap_all(struct processes *processes, struct process *process);
/* Replaces its mappings with the executable ones of a /proc/PID/maps. */
void process_read_maps(struct processes *processes, struct process *process, FILE *maps);
/* A `time_ns` of 0 is the latest. */
struct process_state process_state_at(const struct process *process, uint64_t address,
                                      uint64_t time_ns);
