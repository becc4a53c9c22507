#include "collectors/symbols/symbolizer.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectors/host/files.h"

#define READS_PER_BATCH 256
#define MAPS_STAY_NS (60 * NS_PER_SECOND)
#define MAPS_RETRY_NS (2 * NS_PER_SECOND)
/* So that a file system which hangs leaves this thread time for its other work. */
#define REST_AFTER_TIMEOUT_NS (20 * NS_PER_SECOND)
#define THREAD_STAYS_NS (10 * NS_PER_SECOND)
/* Modules and BPF programs come and go, and so do processes. */
#define KNOWLEDGE_STAYS_NS (600 * NS_PER_SECOND)
#define SHORTEST_KNOWLEDGE_NS (30 * NS_PER_SECOND)
#define MAX_ANCESTORS 16

#define KERNEL_MAPPING "[kernel.kallsyms]_text"

static const uint8_t no_build_id[BUILD_ID_SIZE];

static bool is_vcpu_name(const char *name)
{
    /* QEMU; Firecracker; Cloud Hypervisor; crosvm; kvmtool. */
    return fnmatch("@(CPU +([0-9])/KVM|@(fc_vcpu |vcpu|crosvm_vcpu|kvm-vcpu-)+([0-9]))", name,
                   FNM_EXTMATCH) == 0;
}

void symbolizer_clear(struct symbolizer *symbolizer)
{
    process_unmap_all(&symbolizer->processes, &symbolizer->build_ids);
    processes_clear(&symbolizer->processes);
    symtab_cache_clear(&symbolizer->symtab_cache);
    symbolizer->kernel_text_address = 0;
    if (symbolizer->procfs) {
        symbol_table_free(&symbolizer->kernel);
        symbolizer->kernel_read_ns = 0;
    }
}

void symbolizer_begin(struct symbolizer *symbolizer, int64_t now_ns)
{
    bool is_full = processes_are_full(&symbolizer->processes) ||
                   symtab_cache_is_full(&symbolizer->symtab_cache);

    symbolizer->now_ns = now_ns;
    symbolizer->reads_left = now_ns < symbolizer->reads_resume_ns ? 0 : READS_PER_BATCH;
    if (symbolizer->procfs &&
        now_ns - symbolizer->cleared_ns > (is_full ? SHORTEST_KNOWLEDGE_NS : KNOWLEDGE_STAYS_NS)) {
        symbolizer_clear(symbolizer);
        symbolizer->cleared_ns = now_ns;
    }
}

/* For one that ends before /proc is read. They may take half of the table. */
static void note_live_name(struct processes *processes, const struct sideband *sideband)
{
    struct process *process = processes->by_pid.count < PROCESSES_LIMIT / 2
                                  ? processes_get(processes, sideband->pid)
                                  : processes_find(processes, sideband->pid);

    if (process && sideband->time_ns >= process->named_ns) {
        snprintf(process->name, sizeof(process->name), "%s", sideband->text);
        process->named_ns = sideband->time_ns;
        process->mapped_ns = 0;
    }
}

/* A vCPU thread may be sampled before it takes its name, so it is looked at again. */
static void note_thread_name(struct symbolizer *symbolizer, const struct sideband *sideband)
{
    __typeof__(symbolizer->threads[0]) *thread =
        &symbolizer->threads[(uint32_t)sideband->tid % THREAD_CACHE_SIZE];

    if (thread->tid == sideband->tid) {
        thread->is_vcpu |= is_vcpu_name(sideband->text);
        thread->checked_ns = symbolizer->now_ns - THREAD_STAYS_NS - 1;
    }
}

void symbolizer_take_sideband(struct symbolizer *symbolizer, const struct sideband *sideband)
{
    struct processes *processes = &symbolizer->processes;

    if (symbolizer->procfs && sideband->kind == SIDEBAND_NAME && sideband->tid == sideband->pid)
        note_live_name(processes, sideband);
    if (symbolizer->procfs && sideband->kind == SIDEBAND_NAME)
        note_thread_name(symbolizer, sideband);
    if (symbolizer->procfs || sideband->kind == SIDEBAND_CGROUP)
        return;
    if (sideband->kind == SIDEBAND_BUILD_ID) {
        process_map(processes, &symbolizer->build_ids, sideband);
        return;
    }
    if (sideband->kind == SIDEBAND_MAPPING && strcmp(sideband->text, KERNEL_MAPPING) == 0)
        symbolizer->kernel_text_address = sideband->offset;

    struct process *process = sideband->pid > 0 ? processes_get(processes, sideband->pid) : NULL;

    if (!process)
        return;
    if (sideband->kind != SIDEBAND_NAME || sideband->tid == sideband->pid)
        process_map(processes, process, sideband);
    process->runs_guests |= sideband->kind == SIDEBAND_NAME && is_vcpu_name(sideband->text);
}

static int open_file(struct symbolizer *symbolizer, struct code_request request)
{
    if (!symbolizer->open)
        return -1;
    symbolizer->reads_left -= symbolizer->reads_left > 0;

    int fd = symbolizer->open(symbolizer->context, &request);

    if (fd == -ETIMEDOUT) {
        symbolizer->reads_left = 0;
        symbolizer->reads_resume_ns = symbolizer->now_ns + REST_AFTER_TIMEOUT_NS;
    }
    return fd;
}

/* NULL if it cannot be read. */
static const struct symbol_table *read_mapped(struct symbolizer *symbolizer, int32_t pid,
                                              struct mapping *mapping)
{
    int fd = open_file(symbolizer, (struct code_request){CODE_MAPPED, pid, mapping->start,
                                                         mapping->start + mapping->size});
    const struct symbol_table *table =
        fd < 0 ? NULL : symtab_cache_get(&symbolizer->symtab_cache, fd);

    if (fd >= 0)
        close(fd);
    mapping->checked_ns = symbolizer->now_ns;
    return table;
}

/* Another library may have been loaded at the same address. New files come first. */
static bool is_replaced(struct symbolizer *symbolizer, int32_t pid, struct mapping *mapping)
{
    return mapping->table && symbolizer->now_ns - mapping->checked_ns >= MAPS_RETRY_NS &&
           symbolizer->reads_left > READS_PER_BATCH / 2 &&
           read_mapped(symbolizer, pid, mapping) != mapping->table;
}

/* One that has ended keeps what was known of it. */
static void refresh(struct symbolizer *symbolizer, struct process *process,
                    const struct sample *sample)
{
    int64_t now_ns = symbolizer->now_ns;

    if (process->checked_ns != now_ns) {
        char *name = file_read("%s/%d/comm", symbolizer->procfs, process->pid);

        if (name && strncmp(name, process->name, PROCESS_NAME_SIZE - 1) != 0) {
            snprintf(process->name, sizeof(process->name), "%s", name);
            process->mapped_ns = 0;
        }
        process->checked_ns = now_ns;
        free(name);
    }

    struct mapping *mapping = process_state_at(process, sample->code_address, 0).mapping;
    bool is_lost =
        sample->mode == MODE_USER && (!mapping || is_replaced(symbolizer, process->pid, mapping));

    if (!symbolizer->reads_left ||
        (process->mapped_ns &&
         now_ns - process->mapped_ns < (is_lost ? MAPS_RETRY_NS : MAPS_STAY_NS)))
        return;

    int fd = open_file(symbolizer, (struct code_request){CODE_MAPS, .pid = process->pid});
    FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");

    process->mapped_ns = now_ns;
    if (maps) {
        process_read_maps(&symbolizer->processes, process, maps);
        fclose(maps);
    } else if (fd >= 0) {
        close(fd);
    }
}

static bool is_vcpu(struct symbolizer *symbolizer, const struct sample *sample)
{
    __typeof__(symbolizer->threads[0]) *thread =
        &symbolizer->threads[(uint32_t)sample->tid % THREAD_CACHE_SIZE];

    if (thread->tid != sample->tid || symbolizer->now_ns - thread->checked_ns > THREAD_STAYS_NS) {
        char *name = file_read("%s/%d/task/%d/comm", symbolizer->procfs, sample->pid, sample->tid);

        thread->is_vcpu = name ? is_vcpu_name(name) : thread->tid == sample->tid && thread->is_vcpu;
        thread->tid = sample->tid;
        thread->checked_ns = symbolizer->now_ns;
        free(name);
    }
    return thread->is_vcpu;
}

static const char *kernel_symbol(struct symbolizer *symbolizer, uint64_t address)
{
    if (!symbolizer->kernel_read_ns && symbolizer->now_ns >= symbolizer->reads_resume_ns) {
        int fd = open_file(symbolizer, (struct code_request){.file = CODE_KERNEL_SYMBOLS});

        symbolizer->kernel_read_ns = fd == -ETIMEDOUT ? 0 : symbolizer->now_ns;
        if (fd >= 0) {
            symbol_table_read_kernel(&symbolizer->kernel, fd);
            close(fd);
        }
    }
    /* The kernel's address is random, so it tells whether a recording is from this boot. */
    if (!symbolizer->procfs && symbolizer->kernel_text_address != symbolizer->kernel.text_address)
        return NULL;
    return symbol_at_address(&symbolizer->kernel, address);
}

/* The file of that name here may be another build, whose symbols would be plausible and wrong. */
static const struct symbol_table *open_recorded(struct symbolizer *symbolizer,
                                                const struct mapping *mapping)
{
    const uint8_t *build_id = mapping->build_id;
    struct stat file;

    for (const struct mapping *known = symbolizer->build_ids.newest; known; known = known->older)
        if (memcmp(build_id, no_build_id, BUILD_ID_SIZE) == 0 &&
            strcmp(known->path, mapping->path) == 0)
            build_id = known->build_id;
    if (stat(mapping->path, &file) || !S_ISREG(file.st_mode))
        return NULL;

    int fd = open(mapping->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const struct symbol_table *table =
        fd < 0 ? NULL : symtab_cache_get(&symbolizer->symtab_cache, fd);

    if (fd >= 0)
        close(fd);
    if (memcmp(build_id, no_build_id, BUILD_ID_SIZE) == 0)
        return file.st_ino == mapping->id ? table : NULL;
    return table && memcmp(build_id, table->build_id, BUILD_ID_SIZE) == 0 ? table : NULL;
}

static const struct symbol_table *table_of(struct symbolizer *symbolizer, int32_t pid,
                                           struct mapping *mapping)
{
    if (mapping->was_tried || mapping->path[0] != '/' ||
        (symbolizer->procfs && !symbolizer->reads_left))
        return mapping->table;
    mapping->was_tried = true;
    return mapping->table = symbolizer->procfs ? read_mapped(symbolizer, pid, mapping)
                                               : open_recorded(symbolizer, mapping);
}

/* In a recording, a forked process has its parent's name and code until it gets its own. */
static void find_in_family(struct symbolizer *symbolizer, const struct process *process,
                           const struct sample *sample, struct code_location *found)
{
    uint64_t time_ns = symbolizer->procfs ? 0 : sample->time_ns;

    for (int depth = 0; process && depth < MAX_ANCESTORS; depth++) {
        struct process_state state = process_state_at(process, sample->code_address, time_ns);
        struct mapping *mapping = found->object || sample->mode != MODE_USER ? NULL : state.mapping;
        const char *name = state.name ? state.name->path : process->name;

        if (!found->process && name[0])
            found->process = name;
        if (mapping) {
            const struct symbol_table *table = table_of(symbolizer, process->pid, mapping);

            found->object = mapping->path[0] ? mapping->path : "[anonymous]";
            found->symbol = table ? symbol_at_offset(table, sample->code_address - mapping->start +
                                                                mapping->offset)
                                  : NULL;
        }
        if ((found->process && found->object) || !state.fork)
            break;
        process = processes_find(&symbolizer->processes, (int32_t)state.fork->id);
        time_ns = state.fork->time_ns ? state.fork->time_ns : time_ns;
    }
}

struct code_location symbolizer_find(struct symbolizer *symbolizer, const struct sample *sample)
{
    struct process *process =
        sample->pid > 0 ? processes_get(&symbolizer->processes, sample->pid) : NULL;
    struct code_location found = {0};

    if (process && symbolizer->procfs)
        refresh(symbolizer, process, sample);
    /* Its addresses may be the guest's, which mean nothing in the host's files. */
    if (sample->in_guest ||
        (process && (process->runs_guests || (symbolizer->procfs && is_vcpu(symbolizer, sample)))))
        found.symbol = found.object = "[guest]";
    else if (sample->mode == MODE_KERNEL)
        found = (struct code_location){NULL, kernel_symbol(symbolizer, sample->code_address),
                                       "[kernel]"};
    find_in_family(symbolizer, process, sample, &found);
    return (struct code_location){found.process ? found.process : NAME_UNKNOWN,
                                  found.symbol ? found.symbol : NAME_UNKNOWN,
                                  found.object ? found.object : NAME_UNKNOWN};
}
