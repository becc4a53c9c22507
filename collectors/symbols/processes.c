#include "collectors/symbols/processes.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/array.h"

#define DELETED " (deleted)"
/* What each costs, in the memory of one mapping. */
#define PROCESS_ENTRIES 4
#define EVENT_ENTRIES 2
#define FILE_ENTRIES 2
#define PATH_BYTES_PER_ENTRY 64

static bool take_room(struct processes *processes, size_t entries)
{
    bool has_room = processes->size + entries <= processes->limit;

    processes->size += has_room ? entries : 0;
    processes->is_cut |= !has_room;
    return has_room;
}

struct process *processes_find(const struct processes *processes, int32_t pid)
{
    return map_find(&processes->by_pid, &pid, sizeof(pid));
}

struct process *processes_get(struct processes *processes, int32_t pid)
{
    struct process *process = processes_find(processes, pid);

    if (!process && pid > 0 && take_room(processes, PROCESS_ENTRIES) &&
        (process = map_insert(&processes->by_pid, &pid, sizeof(pid), sizeof(*process))))
        process->pid = pid;
    return process;
}

static size_t path_length(const char *path)
{
    size_t length = strnlen(path, PATH_MAX - 1), mark = strlen(DELETED);

    if (strcmp(path, "//anon") == 0)
        return 0;
    return length > mark && strcmp(path + length - mark, DELETED) == 0 ? length - mark : length;
}

/* .NET maps its code from a memfd, and its assemblies are no ELF files. */
static bool is_generated(const char *path)
{
    return fnmatch("@(|\\[@(anon*|heap|stack*)]|/anon_hugepage|/dev/zero|/SYSV*|"
                   "/memfd:doublemapper|*.dll)",
                   path, FNM_EXTMATCH) == 0;
}

struct mapped_file *processes_get_file(struct processes *processes, const struct sideband *mapping)
{
    struct file_key {
        uint64_t device, inode, generation;
        uint8_t build_id[BUILD_ID_SIZE];
        char path[PATH_MAX];
    } key;
    size_t length = path_length(mapping->text), size = offsetof(struct file_key, path) + length;

    key.device = mapping->device;
    key.inode = mapping->id;
    key.generation = mapping->generation;
    memcpy(key.build_id, mapping->build_id, BUILD_ID_SIZE);
    memcpy(key.path, mapping->text, length);

    struct mapped_file *file = map_find(&processes->files, &key, size);

    if (file || !take_room(processes, FILE_ENTRIES + length / PATH_BYTES_PER_ENTRY) ||
        !(file = map_insert(&processes->files, &key, size, sizeof(*file))))
        return file;
    file->path = map_key(file) + offsetof(struct file_key, path);
    file->inode = mapping->id;
    file->generation = mapping->generation;
    file->is_generated = is_generated(file->path);
    memcpy(file->build_id, mapping->build_id, BUILD_ID_SIZE);
    return file;
}

static enum runtime runtime_of(const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

    if (strcmp(name, "libjvm.so") == 0)
        return RUNTIME_JAVA;
    if (strcmp(name, "libcoreclr.so") == 0)
        return RUNTIME_DOTNET;
    return strcmp(name, "node") == 0 || strncmp(name, "libnode.so", 10) == 0 ? RUNTIME_NODE
                                                                             : RUNTIME_OTHER;
}

void processes_add_mapping(struct processes *processes, struct process *process,
                           const struct mapping *mapping, enum mapping_kind kind)
{
    if (!mapping->file || !take_room(processes, 1) ||
        !mappings_add(kind == MAPPING_CODE ? &process->code : &process->data, mapping))
        process->is_cut = true;
    else if (kind == MAPPING_CODE && runtime_of(mapping->file->path) != RUNTIME_OTHER)
        process->runtime = runtime_of(mapping->file->path);
}

static struct mapping mapping_of(struct processes *processes, const struct sideband *sideband)
{
    return (struct mapping){sideband->start,
                            sideband->start + sideband->size,
                            sideband->offset,
                            sideband->time_ns,
                            TIME_NEVER,
                            sideband->time_ns,
                            .file = processes_get_file(processes, sideband)};
}

static void add_event(struct processes *processes, struct process *process,
                      const struct sideband *sideband)
{
    struct process_event *event = take_room(processes, EVENT_ENTRIES)
                                      ? ARRAY_APPEND(process->events, process->event_count)
                                      : NULL;

    if (!event) {
        /* What it had mapped may be gone now. */
        mappings_free(&process->code);
        mappings_free(&process->data);
        process->is_cut = true;
        return;
    }
    *event = (struct process_event){sideband->time_ns, (uint32_t)process->event_count,
                                    sideband->kind == SIDEBAND_FORK ? (int32_t)sideband->id : 0,
                                    .is_exec = sideband->is_exec};
    snprintf(event->name, sizeof(event->name), "%s", sideband->text);
    process->is_sorted = false;
    if (!event->parent && !event->is_exec)
        return;
    /* An id may be used again. */
    if (process->exited_ns < event->time_ns)
        process->exited_ns = 0;
    if (event->parent)
        process->parent = event->parent;
    process->runs_guests = false;
    process->maps_read_ns = 0;
    process->perf_map = NULL;
}

struct process *processes_take_sideband(struct processes *processes,
                                        const struct sideband *sideband)
{
    enum sideband_kind kind = sideband->kind;
    struct process *process = processes_get(processes, sideband->pid);
    struct mapping mapping = {0};

    if (kind == SIDEBAND_KERNEL_CODE ||
        (process && (kind == SIDEBAND_CODE || kind == SIDEBAND_DATA)))
        mapping = mapping_of(processes, sideband);
    if (kind == SIDEBAND_KERNEL_CODE && mapping.file && take_room(processes, 1))
        mappings_add(&processes->kernel_code, &mapping);
    if (!process)
        return NULL;
    if (kind == SIDEBAND_CODE || kind == SIDEBAND_DATA)
        processes_add_mapping(processes, process, &mapping,
                              kind == SIDEBAND_CODE ? MAPPING_CODE : MAPPING_DATA);
    else if (kind == SIDEBAND_EXIT)
        process->exited_ns = sideband->time_ns;
    else if (kind == SIDEBAND_FORK || (kind == SIDEBAND_NAME && sideband->tid == sideband->pid))
        add_event(processes, process, sideband);
    return process;
}

static int by_time(const void *left, const void *right)
{
    const struct process_event *a = left, *b = right;

    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static void sort_events(struct process *process)
{
    size_t start = 0;

    qsort(process->events, process->event_count, sizeof(*process->events), by_time);
    for (size_t i = 0; i < process->event_count; i++) {
        struct process_event *event = &process->events[i];

        event->order = (uint32_t)i;
        event->start = start = event->parent || event->is_exec ? i + 1 : start;
    }
    process->is_sorted = true;
}

static size_t count_events_by(struct process *process, uint64_t time_ns)
{
    if (!process->is_sorted && process->event_count)
        sort_events(process);
    return ARRAY_COUNT_UP_TO(process->events, process->event_count, time_ns, time_ns);
}

struct process_state process_state_at(struct process *process, uint64_t time_ns)
{
    size_t count = count_events_by(process, time_ns);
    const struct process_event *last = count ? &process->events[count - 1] : NULL;
    const struct process_event *start =
        last && last->start ? &process->events[last->start - 1] : NULL;

    return (struct process_state){last && !last->parent ? last->name : NULL,
                                  {start ? start->time_ns : 0, time_ns},
                                  start ? start->parent : 0,
                                  count == process->event_count};
}

/* Only the start and the name that held at that time are still of use. */
static void drop_old_events(struct process *process, uint64_t time_ns)
{
    size_t count = count_events_by(process, time_ns), kept = 0;
    size_t start = count ? process->events[count - 1].start : 0;

    for (size_t i = 0; i < process->event_count; i++)
        if (i + 1 >= count || i + 1 == start)
            process->events[kept++] = process->events[i];
    process->event_count = kept;
    if (kept)
        sort_events(process);
}

/* A program that is loaded at the same address starts a new record, so the marks can go too. */
static void drop_unloaded(struct mappings *code, uint64_t time_ns)
{
    for (size_t i = 0; i < code->count; i++) {
        const struct mapping *holder =
            mappings_find(code, code->items[i].start, (struct moment){0, time_ns});

        code->items[i].is_confirmed = code->items[i].from_ns > time_ns ||
                                      (holder == &code->items[i] && holder->file->path[0]);
    }
    for (size_t i = 0; i < code->count; i++)
        code->items[i].until_ns = code->items[i].is_confirmed ? TIME_NEVER : 0;
    mappings_prune(code, 0);
}

static void forget(struct processes *processes, struct process *process)
{
    free(process->events);
    mappings_free(&process->code);
    mappings_free(&process->data);
    map_remove(&processes->by_pid, process);
}

void processes_expire(struct processes *processes, uint64_t exited_ns, uint64_t idle_ns)
{
    drop_unloaded(&processes->kernel_code, idle_ns);
    processes->size = processes->kernel_code.count;
    processes->is_cut = false;
    map_foreach (struct process, process, &processes->by_pid) {
        if (process->touched_ns < (process->exited_ns ? exited_ns : idle_ns)) {
            forget(processes, process);
            continue;
        }
        drop_old_events(process, idle_ns);
        mappings_prune(&process->code, idle_ns);
        processes->size += PROCESS_ENTRIES + EVENT_ENTRIES * process->event_count +
                           process->code.count + process->data.count;
    }
}

void processes_sweep_files(struct processes *processes)
{
    map_foreach (struct mapped_file, file, &processes->files) {
        if (file->is_used)
            processes->size += FILE_ENTRIES + strlen(file->path) / PATH_BYTES_PER_ENTRY;
        else
            map_remove(&processes->files, file);
    }
    map_foreach (struct mapped_file, file, &processes->files)
        file->is_used = false;
}

void processes_free(struct processes *processes)
{
    map_foreach (struct process, process, &processes->by_pid)
        forget(processes, process);
    map_free(&processes->by_pid);
    map_free(&processes->files);
    mappings_free(&processes->kernel_code);
}
