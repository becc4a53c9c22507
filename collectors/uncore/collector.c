/* The bytes that each socket moves to DRAM and over its links. */
#include "collectors/api/collector.h"

#include "collectors/uncore/uncore.h"

/* The uncore driver is a module, which may be loaded later. */
#define SWEEPS_PER_SEARCH 16

struct uncore {
    struct counters counters; /* first, for the functions that all counting collectors share */
    bool is_on;
    unsigned sweeps;
};

static bool configure(void *state, const struct collector_context *context,
                      const struct collector_settings *settings, const struct reading_sink *sink,
                      int64_t now_ns)
{
    struct uncore *uncore = state;
    bool is_wanted = settings->uncore == UNCORE_AUTO;

    if (is_wanted && uncore->is_on)
        return true;
    counters_detach(uncore, now_ns);
    counters_report(uncore, sink);
    counters_free(uncore);
    *uncore = (struct uncore){.is_on = is_wanted};
    counters_init(&uncore->counters, context->platform);
    return true;
}

static struct collector_status sweep_sockets(void *state, struct collector_sweep *sweep)
{
    struct uncore *uncore = state;

    if (uncore->is_on && uncore->sweeps++ % SWEEPS_PER_SEARCH == 0 &&
        counters_start_over(&uncore->counters, sweep->cpus.now_ns))
        uncore_choose(&uncore->counters);
    return counters_collect(&uncore->counters, sweep);
}

const struct collector uncore_collector = {
    .name = "uncore",
    .state_size = sizeof(struct uncore),
    .reading_types = (const struct reading_type *const[]){&dram_readings, &link_readings, NULL},
    .configure = configure,
    .sweep = sweep_sockets,
    .report = counters_report,
    .detach = counters_detach,
    .free = counters_free,
    .add_needs = counters_add_needs,
};
