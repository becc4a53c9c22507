#include <math.h>

#include "agent/analysis/sampler_figures.h"
#include "agent/base/json.h"
#include "agent/commands/report/report.h"
#include "agent/render/metrics/walk.h"

static json_t *count_json(count_t count)
{
    return count > INT64_MAX ? json_real((double)count) : json_integer((json_int_t)count);
}

static json_t *file_json(const struct report_file *file)
{
    const struct recording *recording = &file->recording;
    double seconds = (double)(recording->last_ns - recording->first_ns) / NS_PER_SECOND;
    json_t *warnings = json_array();

    for (size_t i = 0; i < recording->warning_count; i++)
        warnings = json_push(warnings, json_text(recording->warnings[i]));
    return json_pack("{so ss so ss ss so so}", "path", json_text(file->path), "format",
                     report_format_name(recording->format), "host", json_text(recording->host_name),
                     "vendor", cpu_vendor_name(recording->cpu.vendor), "microarch",
                     cpu_model_microarch(&recording->cpu), "seconds",
                     json_number(recording->last_ns ? seconds : NAN), "warnings", warnings);
}

static json_t *latency_json(const struct latency_summary *latency)
{
    if (isnan(latency->mean))
        return json_null();
    return json_pack("{sf sf sf}", "mean", latency->mean, "p50", latency->p50, "p99", latency->p99);
}

static json_t *memory_json(const struct summary *summary)
{
    json_t *rows = json_array();

    for (unsigned op = OP_LOAD; op < OP_COUNT; op++) {
        for (unsigned source = 0; source < SOURCE_COUNT; source++) {
            const struct source_summary *one = &summary->by_op[op].sources[source];
            count_t samples = summary->cells[memory_cell(CELL_MEMORY_SAMPLES, op, source)];

            if (samples)
                rows = json_push(
                    rows,
                    json_pack("{ss ss so so so so so so}", "op", op_words.names[op], "source",
                              source_words.names[source], "samples", count_json(samples), "ops",
                              count_json(summary->cells[memory_cell(CELL_MEMORY_OPS, op, source)]),
                              "share", json_number(one->share), "share_error",
                              json_number(one->error), "hitm_share", json_number(one->hitm_share),
                              "latency_cycles", latency_json(&one->latency)));
        }
    }
    return rows;
}

static json_t *sampler_json(const struct sampler_totals *sampler)
{
    struct summary summary;

    summary_of(&summary, sampler);
    return json_pack("{ss so so so so so}", "name", sampler->info.name, "samples",
                     count_json(summary.cells[CELL_SAMPLES]), "lost",
                     count_json(summary.cells[CELL_LOST_SAMPLES]), "invalid",
                     count_json(summary.cells[CELL_INVALID_SAMPLES]), "memory",
                     memory_json(&summary), "fetch_latency_cycles",
                     latency_json(&summary.fetch_latency));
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

json_t *report_add_json(json_t *object, const struct snapshot *snapshot,
                        const struct cpu_model *cpu)
{
    json_t *samplers = json_array(), *metrics = json_array();

    for (size_t i = 0; i < snapshot->sampler_count; i++)
        samplers = json_push(samplers, sampler_json(&snapshot->samplers[i]));
    walk_series(&(struct metrics_input){.snapshot = snapshot, .cpu = cpu}, add_series, &metrics);
    return json_put(json_put(object, "samplers", samplers), "metrics", metrics);
}

void report_write_json(const struct report *report, struct buffer *out)
{
    json_t *files = json_array();

    for (size_t i = 0; i < report->file_count; i++)
        files = json_push(files, file_json(&report->files[i]));
    json_add_to(out,
                report_add_json(json_pack("{so}", "files", files), report->snapshot, &report->cpu));
}
