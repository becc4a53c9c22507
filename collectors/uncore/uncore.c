#include "collectors/uncore/uncore.h"

#include "collectors/perf/pmu.h"
#include "collectors/uncore/table.h"

/* False if the machine lacks any of its events. `visit` may be NULL. */
static bool follow_recipe(const struct uncore_recipe *recipe, const char *sysfs,
                          void (*visit)(void *, const struct uncore_event *), void *context)
{
    bool found = true;

    for (const struct uncore_flow *flow = recipe->flows; found && flow->direction; flow++) {
        for (uint32_t unit = 0; found && (!unit || unit < recipe->units); unit++) {
            char text[EVENT_NAME_SIZE], number[24] = "";
            struct event event;

            if (recipe->units)
                snprintf(number, sizeof(number), "event=%#x,",
                         recipe->first_event + unit * UNCORE_EVENT_STEP);
            snprintf(text, sizeof(text), "%s/%s%s/", recipe->pmu, number, flow->terms);
            found = event_parse(&event, text, sysfs) && pmu_is_uncore(sysfs, event.parts[0].pmu);
            if (found && visit)
                visit(context, &(struct uncore_event){recipe->type, flow->direction, recipe->bytes,
                                                      recipe->counts, &event});
            event_free(&event);
        }
    }
    return found;
}

static struct health why_none(const struct cpu_model *cpu)
{
    if (cpu->is_virtual)
        return health_make(HEALTH_UNSUPPORTED, "virtual_machine",
                           "run the agent on the host, or on a bare-metal instance",
                           "this is a virtual machine, which cannot see the memory controllers");
    if (!uncore_part_of(cpu))
        return health_make(HEALTH_UNSUPPORTED, "unknown_cpu",
                           "list this model's own events under collectors.counters",
                           "we know no bandwidth events for this CPU (%s, family %#x, model %#x)",
                           cpu_vendor_name(cpu->vendor), cpu->family, cpu->model);
    return health_make(HEALTH_UNSUPPORTED, "no_pmu",
                       cpu->vendor == VENDOR_AMD
                           ? "modprobe amd-uncore, or use a kernel that knows this CPU"
                           : "modprobe intel-uncore, or use a kernel that knows this CPU",
                       "the kernel offers no PMU for the memory controllers or the links");
}

struct health uncore_visit(const struct platform *platform,
                           void (*visit)(void *context, const struct uncore_event *event),
                           void *context)
{
    unsigned part = uncore_part_of(&platform->cpu);
    bool has_dram = false, has_links = false;

    for (size_t i = 0; i < uncore_recipe_count; i++) {
        const struct uncore_recipe *recipe = &uncore_recipes[i];
        bool *is_found = recipe->type == &dram_readings ? &has_dram : &has_links;

        /* Two recipes of a type see the same traffic. */
        if ((recipe->parts & part) && !*is_found &&
            follow_recipe(recipe, platform->roots.sysfs, NULL, NULL) &&
            follow_recipe(recipe, platform->roots.sysfs, visit, context))
            *is_found = true;
    }
    return has_dram || has_links ? HEALTH_OK : why_none(&platform->cpu);
}

static void add_event(void *counters, const struct uncore_event *one)
{
    counters_add(counters, one->event, one->type, one->direction, one->bytes, one->counts);
}

void uncore_choose(struct counters *counters)
{
    counters->at_best = uncore_visit(counters->platform, add_event, counters);
}
