/* What is known of processes through time: their names, their parents, and what they had mapped. */
#pragma once

#include "collectors/base/map.h"
#include "collectors/symbols/mappings.h"
#include "collectors/symbols/protocol.h"

#define PROCESS_NAME_SIZE 64

enum runtime {
    RUNTIME_OTHER,
    RUNTIME_JAVA,
    RUNTIME_NODE,
    RUNTIME_DOTNET,
    RUNTIME_COUNT
};

/* A fork, an exec or a new name. */
struct process_event {
    uint64_t time_ns;
    uint32_t order;
    int32_t parent; /* only of a fork */
    bool is_exec;
    char name[PROCESS_NAME_SIZE]; /* "" for a fork */
    size_t start;                 /* once sorted, 1 + the index of the latest fork or exec, or 0 */
};

struct process {
    int32_t pid, parent;
    struct process_event *events;
    size_t event_count;
    bool is_sorted;
    struct mappings code, data;
    enum runtime runtime;
    bool runs_guests;
    bool is_cut; /* some of its mappings found no room */
    struct code_object *perf_map;

    /* Only of a live one. Each is 0 for never. */
    uint64_t touched_ns, exited_ns, name_read_ns, maps_read_ns;
    size_t mappings_when_read, data_samples; /* the second are those since */
};

/* What held for a process at one time. */
struct process_state {
    const char *name; /* NULL if it has its parent's, or none is known */
    struct moment moment;
    int32_t parent; /* whose mappings it began with, or 0 */
    bool is_latest; /* nothing has happened to it since */
};

/* Set `limit` in a zeroed one. */
struct processes {
    size_t limit, size; /* of all that it holds, in the memory of one mapping */
    bool is_cut;
    struct map by_pid, files;
    struct mappings
        kernel_code; /* BPF programs and the like. Each path is a name, or "" once gone */
};

struct process *processes_find(const struct processes *processes, int32_t pid);
/* Each adds it if need be, and is NULL if there is no room. */
struct process *processes_get(struct processes *processes, int32_t pid);
struct mapped_file *processes_get_file(struct processes *processes, const struct sideband *mapping);

/* Takes every kind but SIDEBAND_CGROUP and SIDEBAND_BUILD_ID. Gives its process, or NULL. */
struct process *processes_take_sideband(struct processes *processes,
                                        const struct sideband *sideband);
void processes_add_mapping(struct processes *processes, struct process *process,
                           const struct mapping *mapping, enum mapping_kind kind);
struct process_state process_state_at(struct process *process, uint64_t time_ns);

/* Forgets those that ended before the first time, and all that has been idle since the second. */
void processes_expire(struct processes *processes, uint64_t exited_ns, uint64_t idle_ns);
/* Call it next. It forgets the files that are not marked as used, and clears the marks. */
void processes_sweep_files(struct processes *processes);
void processes_free(struct processes *processes);
