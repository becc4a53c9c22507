/* The listed perf events as counters, or a small set that explains memory behaviour. */
#include "collectors/api/collector.h"

#include <string.h>

#include "collectors/counters/events.h"

struct state {
    struct counters counters; /* first, for the functions that all counting collectors share */
    const struct event_choice *choice;
};

static bool is_same(const struct event_choice *a, const struct event_choice *b)
{
    bool is_same = a->automatic == b->automatic && a->listed.count == b->listed.count;

    for (size_t i = 0; is_same && i < a->listed.count; i++)
        is_same = strcmp(a->listed.items[i], b->listed.items[i]) == 0;
    return is_same;
}

static void report(void *counters, const struct reading_sink *sink)
{
    counters_report_frequencies(counters, sink);
    counters_report(counters, sink);
}

static bool configure(void *context_state, const struct collector_context *context,
                      const struct collector_settings *settings, const struct reading_sink *sink,
                      int64_t now_ns)
{
    struct state *state = context_state;

    if (!state->choice || !is_same(state->choice, &settings->counters)) {
        counters_detach(state, now_ns);
        report(state, sink);
        counters_free(state);
        counters_init(&state->counters, context->platform);
    }
    state->choice = &settings->counters;
    return true;
}

static struct collector_status sweep_events(void *context_state, struct collector_sweep *sweep)
{
    struct state *state = context_state;
    const struct string_list *listed = &state->choice->listed;

    if ((state->choice->automatic || listed->count) &&
        counters_start_over(&state->counters, sweep->cpus.now_ns))
        counters_choose(&state->counters, state->choice->automatic ? NULL : listed->items,
                        listed->count);
    return counters_collect(&state->counters, sweep);
}

const struct collector counters_collector = {
    .name = "counters",
    .state_size = sizeof(struct state),
    .reading_types =
        (const struct reading_type *const[]){&event_readings, &frequency_readings, NULL},
    .opens_last = true,
    .configure = configure,
    .sweep = sweep_events,
    .report = report,
    .detach = counters_detach,
    .free = counters_free,
    .add_needs = counters_add_needs,
};
