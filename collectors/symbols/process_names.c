/* Whose sample it is: the name of its process, and whether that runs a guest. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/host/files.h"
#include "collectors/symbols/symbolizer_private.h"

#define THREAD_STAYS_NS (10 * NS_PER_SECOND)

bool is_vcpu_name(const char *name)
{
    /* QEMU; Firecracker; Cloud Hypervisor; crosvm; kvmtool. */
    return fnmatch("@(CPU +([0-9])/KVM|@(fc_vcpu |vcpu|crosvm_vcpu|kvm-vcpu-)+([0-9]))", name,
                   FNM_EXTMATCH) == 0;
}

/* It may have taken its name before we were there to see the record. */
static bool is_vcpu(struct symbolizer *symbolizer, const struct sample *sample)
{
    struct thread_kind *thread = &symbolizer->threads[(uint32_t)sample->tid % THREAD_CACHE_SIZE];

    if (thread->tid != sample->tid || symbolizer->now_ns - thread->checked_ns > THREAD_STAYS_NS) {
        char *name =
            file_read("%s/%d/task/%d/comm", symbolizer->plan.procfs, sample->pid, sample->tid);

        *thread = (struct thread_kind){
            sample->tid, name ? is_vcpu_name(name) : thread->tid == sample->tid && thread->is_vcpu,
            symbolizer->now_ns};
        free(name);
    }
    return thread->is_vcpu;
}

/* For a process from before the records, after a gap in them, and for a new kernel thread. */
static void read_name(struct symbolizer *symbolizer, struct process *process,
                      struct process_state *state)
{
    bool is_doubtful =
        process->name_read_ns <= symbolizer->gap_ns && state->moment.since_ns <= symbolizer->gap_ns;

    if (!symbolizer->plan.procfs || (state->name && !is_doubtful) || !state->is_latest ||
        process->name_read_ns == symbolizer->now_ns)
        return;

    char *name = file_read("%s/%d/comm", symbolizer->plan.procfs, process->pid);

    process->name_read_ns = symbolizer->now_ns;
    if (name && (!state->name || strncmp(name, state->name, PROCESS_NAME_SIZE - 1) != 0)) {
        const struct process_event *last =
            process->event_count ? &process->events[process->event_count - 1] : NULL;

        processes_take_sideband(&symbolizer->processes,
                                &(struct sideband){SIDEBAND_NAME, process->pid, process->pid,
                                                   .time_ns = last ? last->time_ns : 0,
                                                   .text = name});
        *state = process_state_at(process, state->moment.at_ns);
    }
    free(name);
}

/* A forked process has its parent's name until it gets its own. */
static const char *find_name(struct symbolizer *symbolizer, struct process *process,
                             uint64_t time_ns)
{
    for (int depth = 0; process && depth < MAX_ANCESTORS; depth++) {
        struct process_state state = process_state_at(process, time_ns);

        process->touched_ns = symbolizer->now_ns;
        read_name(symbolizer, process, &state);
        if (state.name)
            return state.name;
        process = processes_get(&symbolizer->processes, state.parent);
        time_ns = state.moment.since_ns ? state.moment.since_ns : time_ns;
    }
    return NAME_UNKNOWN;
}

const char *symbolizer_find_process(struct symbolizer *symbolizer, struct sample *sample)
{
    struct process *process = processes_get(&symbolizer->processes, sample->pid);

    /* The Toolkit's driver gives no times, and no records either. */
    if (!sample->time_ns && symbolizer->plan.procfs)
        sample->time_ns = symbolizer->gap_ns = symbolizer->now_ns;
    if (!sample->time_ns || sample->time_ns > TIME_LATEST)
        sample->time_ns = TIME_LATEST;
    if (process && symbolizer->plan.procfs && is_vcpu(symbolizer, sample))
        sample->in_guest = true;
    return find_name(symbolizer, process, sample->time_ns);
}
