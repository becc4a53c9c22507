#include "collectors/api/sampler.h"

#include <stdlib.h>
#include <string.h>

#include "collectors/base/array.h"

/* A failed open is tried again at the next sweep, then ever more rarely, down to this. */
#define MAX_RETRY_SWEEPS 15

/* A CPU is silent once it has been busy for this long, and for this many periods. */
#define SILENT_MIN_BUSY_NS (2 * NS_PER_SECOND)
#define SILENT_MIN_PERIODS 5

struct sampler_slot {
    struct cpu_reader *reader;
    unsigned retry_pause; /* sweeps to skip after the next failure */
    unsigned retry_in;
    uint64_t busy_mark_ns; /* the CPU's busy time when it last showed life */
    bool has_busy_mark;
    bool has_delivered; /* and has had the hardware since */
    bool silent;
};

static const struct health not_started = {.state = HEALTH_OFF, .reason = "disabled", .fix = ""};

void sampler_init(struct sampler *sampler, const struct backend *backend,
                  const struct reader_owner *owner)
{
    *sampler = (struct sampler){
        .backend = backend, .owner = owner, .failure = not_started, .health = not_started};
}

static bool grow_slots(struct sampler *sampler, uint32_t count)
{
    return count <= sampler->slot_count ||
           ARRAY_EXTEND(sampler->slots, sampler->slot_count, count - sampler->slot_count);
}

static void close_slot(struct sampler *sampler, struct sampler_slot *slot, int64_t now_ns)
{
    const struct reader_owner *owner = sampler->owner;
    struct cpu_reader *reader = slot->reader;

    *slot = (struct sampler_slot){0};
    if (!reader)
        return;

    struct coverage last = {0};

    reader->ops->stop(reader);
    reader->ops->check(reader, now_ns, &last);
    owner->cover(owner->context, reader, &last);
    owner->release(owner->context, reader);
    reader->ops->close(reader);
}

static struct cpu_reader *open_reader(struct sampler *sampler, uint32_t cpu, int64_t now_ns)
{
    struct cpu_reader *reader =
        sampler->backend->open(sampler->backend, cpu, now_ns, &sampler->failure);
    int err = reader ? sampler->owner->adopt(sampler->owner->context, reader) : 0;

    if (!err)
        return reader;
    reader->ops->close(reader);
    sampler->failure = health_make(HEALTH_FAILED, "resources", "give the agent more memory",
                                   "cannot watch CPU %u: %s", cpu, strerror(-err));
    return NULL;
}

static void open_slot(struct sampler *sampler, uint32_t cpu, int64_t now_ns)
{
    struct sampler_slot *slot = &sampler->slots[cpu];

    if (slot->retry_in) {
        slot->retry_in--;
        return;
    }
    slot->reader = open_reader(sampler, cpu, now_ns);
    slot->retry_in = slot->retry_pause;
    if (slot->retry_pause < MAX_RETRY_SWEEPS)
        slot->retry_pause = 2 * slot->retry_pause + 1;
}

static uint64_t silence_limit_ns(const struct backend *backend)
{
    double periods_ns = 0;

    if (backend->slowest_rate)
        periods_ns = (double)backend->info.period / (double)backend->slowest_rate *
                     SILENT_MIN_PERIODS * NS_PER_SECOND;
    if (periods_ns >= 0x1p63)
        return UINT64_MAX;
    return periods_ns > SILENT_MIN_BUSY_NS ? (uint64_t)periods_ns : SILENT_MIN_BUSY_NS;
}

static void judge_silence(const struct backend *backend, struct sampler_slot *slot,
                          const struct coverage *coverage, const struct cpu_busy *busy)
{
    bool delivered = atomic_exchange(&slot->reader->delivered, false);
    /* A filtered or rare event may rightly give no sample; only time off the PMU tells. */
    bool alive = delivered || (!backend->slowest_rate && coverage->running_ns);
    uint64_t busy_ns = 0;
    bool busy_known = busy && cpu_busy_get(busy, slot->reader->cpu, &busy_ns);

    slot->has_delivered = delivered || (slot->has_delivered && coverage->running_ns);
    if (!alive && !busy)
        return;
    if (alive || !busy_known || !slot->has_busy_mark || busy_ns < slot->busy_mark_ns) {
        slot->busy_mark_ns = busy_ns;
        slot->has_busy_mark = busy_known;
        slot->silent = false;
    } else {
        slot->silent = busy_ns - slot->busy_mark_ns > silence_limit_ns(backend);
        if (slot->silent && slot->reader->ops->revive)
            slot->reader->ops->revive(slot->reader);
    }
}

static void check_slot(struct sampler *sampler, struct sampler_slot *slot,
                       const struct sweep *sweep)
{
    struct coverage coverage = {0};
    struct cpu_reader *reader = slot->reader;
    bool rests = sweep->resting && cpuset_has(sweep->resting, reader->cpu) && !slot->silent &&
                 reader->ops->rest && reader->ops->rest(reader, sweep->now_ns, &coverage);
    bool alive = rests || reader->ops->check(reader, sweep->now_ns, &coverage);

    if (!alive && sweep->died)
        cpuset_add(sweep->died, reader->cpu);
    sampler->owner->cover(sampler->owner->context, reader, &coverage);
    if (alive)
        judge_silence(sampler->backend, slot, &coverage, sweep->busy);
    else
        close_slot(sampler, slot, sweep->now_ns);
}

struct health sampler_silence(enum health_state state, uint32_t cpu_count)
{
    return health_make(state, "silent",
                       "stop whatever else holds the hardware, such as a pinned perf event or the "
                       "AMD IBS Toolkit's module",
                       "no samples come from %u busy CPU%s", cpu_count, cpu_count == 1 ? "" : "s");
}

static struct health judge(const struct sampler *sampler, bool any_delivers)
{
    const struct sampler_cpus *cpus = &sampler->cpus;
    const struct health *failure = &sampler->failure;

    if (!cpus->wanted && !cpus->excluded)
        return health_make(HEALTH_FAILED, "no_cpus", "mend the topology collector first",
                           "no CPU is known to be online");
    if (!cpus->wanted)
        return health_make(HEALTH_FAILED, "no_cpus", "set `cpus` to CPUs that are online",
                           "none of the %u online CPUs is wanted", cpus->excluded);
    if (!cpus->attached)
        return *failure;
    if (cpus->silent && (!any_delivers || cpus->attached == cpus->wanted))
        return sampler_silence(any_delivers ? HEALTH_PARTIAL : HEALTH_FAILED, cpus->silent);
    if (cpus->attached < cpus->wanted)
        return health_make(HEALTH_PARTIAL, failure->reason, failure->fix,
                           "attached to %u of %u CPUs: %s", cpus->attached, cpus->wanted,
                           failure->cause);
    return sampler->backend->caveat ? *sampler->backend->caveat : HEALTH_OK;
}

static struct sampler_cpus cpus_wanted(const struct sweep *sweep)
{
    uint32_t wanted = cpuset_count(sweep->wanted);

    return (struct sampler_cpus){.wanted = wanted, .excluded = sweep->online_count - wanted};
}

bool sampler_has_cpu(const struct sampler *sampler, uint32_t cpu)
{
    return cpu < sampler->slot_count && sampler->slots[cpu].reader;
}

bool sampler_holds(const struct sampler *sampler)
{
    return sampler->cpus.attached || sampler->health.state == HEALTH_PAUSED;
}

bool sampler_can_lend(const struct sampler *sampler)
{
    return sampler_holds(sampler) || sampler->health.state == HEALTH_OFF;
}

void sampler_pause(struct sampler *sampler, const struct sweep *sweep, const struct health *why)
{
    sampler_detach(sampler, sweep->now_ns);
    sampler->cpus = cpus_wanted(sweep);
    sampler->health = *why;
}

void sampler_sweep(struct sampler *sampler, const struct sweep *sweep)
{
    bool any_delivers = false;

    sampler->cpus = cpus_wanted(sweep);
    if (sampler->backend->obstacle.state != HEALTH_RUNNING) {
        sampler->health = sampler->backend->obstacle;
        return;
    }
    if (!grow_slots(sampler, cpuset_end(sweep->wanted)))
        sampler->failure =
            health_make(HEALTH_FAILED, "resources", "give the agent more memory", "out of memory");

    for (uint32_t cpu = 0; cpu < sampler->slot_count; cpu++) {
        struct sampler_slot *slot = &sampler->slots[cpu];

        if (!cpuset_has(sweep->wanted, cpu)) {
            close_slot(sampler, slot, sweep->now_ns);
            continue;
        }
        if (slot->reader)
            check_slot(sampler, slot, sweep);
        if (!slot->reader)
            open_slot(sampler, cpu, sweep->now_ns);
        sampler->cpus.attached += slot->reader != NULL;
        sampler->cpus.silent += slot->silent;
        any_delivers |= slot->has_delivered && !slot->silent;
    }
    sampler->health = judge(sampler, any_delivers);
}

void sampler_visit_readers(const struct sampler *sampler,
                           void (*visit)(void *context, struct cpu_reader *reader))
{
    for (uint32_t cpu = 0; cpu < sampler->slot_count; cpu++)
        if (sampler->slots[cpu].reader)
            visit(sampler->owner->context, sampler->slots[cpu].reader);
}

void sampler_detach(struct sampler *sampler, int64_t now_ns)
{
    for (uint32_t cpu = 0; cpu < sampler->slot_count; cpu++)
        close_slot(sampler, &sampler->slots[cpu], now_ns);
    free(sampler->slots);
    sampler_init(sampler, sampler->backend, sampler->owner);
}
