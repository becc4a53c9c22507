#include "agent/render/summary_json.h"

#include <math.h>

#include "agent/analysis/main_sampler.h"
#include "agent/analysis/sampler_figures.h"
#include "agent/render/metrics/walk.h"
#include "agent/render/provenance.h"

static json_t *count_json(count_t count)
{
    return count > INT64_MAX ? json_real((double)count) : json_integer((json_int_t)count);
}

static json_t *latency_json(const struct latency_figures *latency)
{
    if (isnan(latency->mean))
        return json_null();
    return json_pack("{sf sf sf}", "mean", latency->mean, "p50", latency->p50, "p99", latency->p99);
}

static json_t *memory_json(const struct sampler_figures *figures)
{
    json_t *rows = json_array();

    for (unsigned op = OP_LOAD; op < OP_COUNT; op++) {
        for (unsigned source = 0; source < SOURCE_COUNT; source++) {
            const struct source_figures *one = &figures->by_op[op].sources[source];
            count_t samples = figures->cells[memory_cell(CELL_MEMORY_SAMPLES, op, source)];

            if (samples)
                rows = json_push(
                    rows,
                    json_pack("{ss ss so so so so so so}", "op", op_words.names[op], "source",
                              source_words.names[source], "samples", count_json(samples), "ops",
                              count_json(figures->cells[memory_cell(CELL_MEMORY_OPS, op, source)]),
                              "share", json_number(one->share), "share_error",
                              json_number(one->error), "hitm_share", json_number(one->hitm_share),
                              "latency_cycles", latency_json(&one->latency)));
        }
    }
    return rows;
}

static json_t *sampler_json(const struct sampler_summary *sampler)
{
    struct sampler_figures figures;

    sampler_figures_of(&figures, sampler, FIGURES_ALL);
    return json_pack("{ss so so so so so}", "name", sampler->info.name, "samples",
                     count_json(figures.cells[CELL_SAMPLES]), "lost",
                     count_json(figures.cells[CELL_LOST_SAMPLES]), "invalid",
                     count_json(figures.cells[CELL_INVALID_SAMPLES]), "memory",
                     memory_json(&figures), "fetch_latency_cycles",
                     latency_json(&figures.fetch_latency));
}

static void add_series(void *context, const struct series *series)
{
    json_t **list = context, *labels = json_object();

    for (size_t i = 0; series->family->labels[i]; i++)
        labels = json_put(labels, series->family->labels[i], json_string(series->label_values[i]));

    json_t *entry = json_pack("{ss so}", "name", series->family->name, "labels", labels);

    if (series->histogram) {
        entry = json_put(entry, "count", count_json(histogram_count(series->histogram)));
        entry = json_put(entry, "sum", count_json(series->histogram[HISTOGRAM_SUM]));
        entry = json_put(entry, "p50", json_number(histogram_quantile(series->histogram, 0.5)));
        entry = json_put(entry, "p99", json_number(histogram_quantile(series->histogram, 0.99)));
    } else {
        entry = json_put(entry, "value",
                         series->whole ? count_json(*series->whole) : json_real(series->number));
    }
    *list = json_push(*list, entry);
}

json_t *summary_add_json(json_t *object, const struct metrics_input *input)
{
    json_t *samplers = json_array(), *metrics = json_array();

    for (size_t i = 0; i < input->summary->sampler_count; i++)
        samplers = json_push(samplers, sampler_json(&input->summary->samplers[i]));
    walk_series(input, add_series, &metrics);
    return json_put(json_put(object, "samplers", samplers), "metrics", metrics);
}

json_t *summary_provenance(const struct summary *summary, const struct rank_query *query)
{
    const struct sampler_summary *sampler = main_sampler(summary);

    return provenance_add(json_object(), summary,
                          sampler || !summary->sampler_count ? sampler : summary->samplers, query);
}

json_t *summary_json(const struct summary *summary, const struct rank_query *query)
{
    json_t *answer = summary_add_json(summary_provenance(summary, query),
                                      &(struct metrics_input){.summary = summary});

    /* Their figures are by node, and would all read 0. */
    return selection_picks_tenants(&query->selection) ? json_put(answer, "samplers", json_array())
                                                      : answer;
}
