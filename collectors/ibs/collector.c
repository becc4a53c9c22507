/* AMD's Instruction-Based Sampling, of ops and of fetches. */
#include "collectors/api/collector.h"

#include <string.h>

#include "collectors/ibs/backends.h"
#include "collectors/ibs/hazards.h"

struct unit {
    struct unit_config config; /* it runs if that is enabled */
    struct ibs_backends backends;
    struct sampler sampler;
};

struct ibs {
    const struct platform *platform;
    enum ibs_backend backend;
    struct unit units[IBS_UNIT_COUNT];
};

static bool is_same(const struct unit_config *a, const struct unit_config *b)
{
    return a->enabled == b->enabled && a->period == b->period && a->count == b->count &&
           a->l3_miss_only == b->l3_miss_only && a->min_load_latency == b->min_load_latency;
}

static void set_up(struct unit *unit, enum ibs_unit which, enum ibs_backend backend,
                   const struct collector_context *context)
{
    struct ibs_backends *backends = &unit->backends;
    const struct ibs_settings settings = {
        .unit = which,
        .period = unit->config.period,
        .count_cycles = unit->config.count == COUNT_CYCLES,
        .l3_miss_only = unit->config.l3_miss_only,
        .min_load_latency = (uint32_t)unit->config.min_load_latency,
    };

    ibs_backends_init(backends, &settings, context->platform);
    /* Fetches are not ranked. */
    perf_backend_attribute(
        &backends->perf,
        which == IBS_OP ? context->needs : (struct sample_needs){.cgroup = context->needs.cgroup});
    if (context->needs.cgroup)
        backends->driver.base.info.measures |= BIT(MEASURES_CGROUPS);
    sampler_init(&unit->sampler,
                 backend == BACKEND_DRIVER ? &backends->driver.base : &backends->perf.base,
                 context->owner);
}

static bool configure(void *state, const struct collector_context *context,
                      const struct collector_settings *settings, const struct reading_sink *sink,
                      int64_t now_ns)
{
    struct ibs *ibs = state;

    (void)sink;
    for (unsigned which = 0; which < IBS_UNIT_COUNT; which++) {
        struct unit_config wanted = which == IBS_OP ? settings->op : settings->fetch;
        struct unit *unit = &ibs->units[which];

        wanted.enabled &= settings->backend != BACKEND_OFF;
        if (ibs->backend == settings->backend && is_same(&unit->config, &wanted))
            continue;
        if (unit->config.enabled)
            sampler_detach(&unit->sampler, now_ns);
        unit->config = wanted;
        if (wanted.enabled)
            set_up(unit, which, settings->backend, context);
    }
    ibs->platform = context->platform;
    ibs->backend = settings->backend;
    return true;
}

/* The Toolkit's module silences perf's IBS merely by being loaded, which it may be at any time. */
static void follow_module(struct unit *unit, bool has_devices, int64_t now_ns)
{
    struct sampler *sampler = &unit->sampler;
    const struct backend *driver = &unit->backends.driver.base;
    const struct backend *wanted = has_devices ? driver : &unit->backends.perf.base;

    if (sampler->backend == wanted || (sampler->backend == driver && sampler->cpus.attached))
        return;
    sampler_detach(sampler, now_ns);
    sampler_init(sampler, wanted, sampler->owner);
}

static void sweep_unit(const struct ibs *ibs, struct unit *unit,
                       const struct collector_sweep *sweep)
{
    const struct platform *platform = ibs->platform;
    struct health hazard = HEALTH_OK;

    if (ibs->backend == BACKEND_AUTO) {
        follow_module(
            unit,
            ibs_driver_has_devices(&platform->roots, cpuset_next(&sweep->topology->online, 0)),
            sweep->cpus.now_ns);
        /* Judged at each sweep, since the sysctls may be set at any time. */
        if (unit->sampler.backend->obstacle.state == HEALTH_RUNNING)
            hazard = ibs_nmi_obstacle(platform);
    }
    if (hazard.state != HEALTH_RUNNING)
        sampler_pause(&unit->sampler, &sweep->cpus, &hazard);
    else
        collector_sweep_sampler(&unit->sampler, &sweep->cpus,
                                sweep->all_pause ? sweep->all_pause : sweep->exclusive_pause);
}

static struct collector_status sweep_units(void *state, struct collector_sweep *sweep)
{
    struct collector_status status = COLLECTOR_OFF;
    struct ibs *ibs = state;

    for (struct unit *unit = ibs->units; unit < ibs->units + IBS_UNIT_COUNT; unit++) {
        const struct health *health = &unit->sampler.health;

        if (!unit->config.enabled)
            continue;
        sweep_unit(ibs, unit, sweep);
        sweep->has_ibs |= health->state == HEALTH_PAUSED || health_is_up(health);
        sweep->holds_hardware |= sampler_holds(&unit->sampler);
        collector_status_add(&status, &unit->sampler);
    }
    return status;
}

static void detach(void *state, int64_t now_ns)
{
    struct ibs *ibs = state;

    for (size_t i = 0; i < IBS_UNIT_COUNT; i++)
        if (ibs->units[i].config.enabled)
            sampler_detach(&ibs->units[i].sampler, now_ns);
}

static void visit_samplers(const void *state, sampler_visitor *visit, void *context)
{
    const struct ibs *ibs = state;

    for (size_t i = 0; i < IBS_UNIT_COUNT; i++)
        if (ibs->units[i].config.enabled)
            visit(context, &ibs->units[i].sampler);
}

static void add_need(void *needs, const struct sampler *sampler)
{
    collector_needs_add(needs, sampler, true);
}

static void add_needs(const void *state, struct collector_needs *needs)
{
    visit_samplers(state, add_need, needs);
}

static void recognise_sampler(const char *name, const struct cpu_model *cpu,
                              struct sampler_info *info)
{
    struct ibs_quirks quirks = ibs_quirks_of(cpu);

    for (unsigned unit = 0; cpu->family && unit < IBS_UNIT_COUNT; unit++) {
        struct ibs_settings settings = {
            .unit = unit, .l3_miss_only = strstr(name, "_l3miss") || strstr(name, "_ldlat")};

        if (strncmp(name, ibs_unit_name(unit), strlen(ibs_unit_name(unit))) == 0)
            *info = ibs_sampler_info(&settings, &quirks, quirks.usual_caps);
    }
}

const struct collector ibs_collector = {
    .name = "ibs",
    .state_size = sizeof(struct ibs),
    .configure = configure,
    .sweep = sweep_units,
    .detach = detach,
    .visit_samplers = visit_samplers,
    .add_needs = add_needs,
    .recognise_sampler = recognise_sampler,
};
