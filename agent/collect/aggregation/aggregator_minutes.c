/* The windows that the aggregator keeps until attribution adds them to their minutes. */
#include <stdlib.h>

#include "agent/collect/aggregation/aggregator_private.h"
#include "collectors/base/array.h"

/* Far more than close while attribution waits for names. The history's coverage shows the rest. */
#define MAX_CLOSED_WINDOWS 256

void closed_window_free(struct closed_window *window)
{
    summary_free(&window->summary);
    free(window->ids);
    *window = (struct closed_window){0};
}

void aggregator_keep_ids(struct aggregator *aggregator, const struct sampler_counts *counts)
{
    struct closed_window *window = &aggregator->closing;
    const struct id_counts *by_cgroup = counts->by_cgroup;

    if (!aggregator->keeps_windows)
        return;

    struct counts_of_id *ids = ARRAY_EXTEND(window->ids, window->id_count, by_cgroup->count + 1);

    window->has_failed |= !ids;
    for (size_t i = 0; ids && i < by_cgroup->count; i++)
        ids[i] = (struct counts_of_id){by_cgroup->ids[i], counts->index, by_cgroup->rows[i]};
    if (ids)
        ids[by_cgroup->count] =
            (struct counts_of_id){CLOSED_WINDOW_OTHER_ID, counts->index, by_cgroup->overflow};
}

static bool sum_up(struct summary *summary, const struct aggregator *aggregator,
                   const struct window_time *time)
{
    int64_t end_wall_ns = time->start_wall_ns + time->duration_ns;

    *summary =
        (struct summary){aggregator->run->host,
                         topology_ref(aggregator->topology),
                         time->start_wall_ns,
                         end_wall_ns,
                         .duration_ns = (uint64_t)time->duration_ns,
                         .agent_start_wall_ns = aggregator->sequence ? 0 : time->start_wall_ns,
                         .placement = placement_ref(aggregator->placement)};
    for (size_t i = 0; i < aggregator->sampler_count; i++) {
        const struct sampler_counts *counts = aggregator->samplers[i];
        struct sampler_summary *sampler;

        if (summary_add_sampler(summary, &counts->info, &sampler))
            return false;
        for (uint16_t node = 0; node < aggregator->topology->node_count; node++)
            node_counts_add_row(sampler->nodes, counts->window, node, NULL);
        /* One that a reload has dropped wants no CPU. Nor does a replay's. */
        if (counts->cpus.wanted || summary->host.is_replay) {
            sampler_summary_add_span(sampler, time->start_wall_ns, end_wall_ns);
            sampler_summary_add_window(sampler, counts->window, &counts->cpus, time->duration_ns);
        }
    }
    return readings_copy(&summary->readings, &aggregator->window_readings);
}

void aggregator_keep_window(struct aggregator *aggregator, const struct window_time *time)
{
    struct closed_window *window = &aggregator->closing, *kept = NULL;

    window->time = *time;
    if (aggregator->keeps_windows && !window->has_failed &&
        aggregator->closed_count < MAX_CLOSED_WINDOWS && sum_up(&window->summary, aggregator, time))
        kept = ARRAY_APPEND(aggregator->closed, aggregator->closed_count);
    if (kept)
        *kept = *window;
    else
        closed_window_free(window);
    *window = (struct closed_window){0};
}
