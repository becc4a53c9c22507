#include "agent/render/provenance.h"

#include <math.h>

#include "agent/analysis/coverage.h"
#include "agent/base/clock.h"

static json_t *put_time(json_t *answer, const char *key, int64_t wall_ns)
{
    char text[CLOCK_TEXT_SIZE];

    return json_put(answer, key, json_string(clock_format(wall_ns, text)));
}

static json_t *add_span(json_t *answer, const struct summary *summary,
                        const struct sampler_summary *sampler, const struct rank_query *query)
{
    int64_t start_ns = query->asked_start_ns, end_ns = query->asked_end_ns;

    if (sampler && sampler->end_wall_ns) {
        start_ns = sampler->start_wall_ns;
        end_ns = sampler->end_wall_ns;
    } else if (summary->end_wall_ns) {
        start_ns = summary->start_wall_ns;
        end_ns = summary->end_wall_ns;
    }
    if (end_ns)
        answer = put_time(put_time(answer, "start", start_ns), "end", end_ns);
    if (summary->notes.newest_wall_ns)
        answer = put_time(put_time(answer, "oldest", summary->notes.oldest_wall_ns), "newest",
                          summary->notes.newest_wall_ns);
    return answer;
}

json_t *provenance_add(json_t *answer, const struct summary *summary,
                       const struct sampler_summary *sampler, const struct rank_query *query)
{
    struct notes notes = {0};
    json_t *warnings = notes_merge(&notes, &summary->notes) && coverage_explain(sampler, &notes) &&
                               (!json_object_get(answer, "by") || query->selection.sampler ||
                                coverage_explain_others(summary, sampler, &notes))
                           ? json_array()
                           : NULL;
    json_t *later = json_object_get(answer, "warnings");

    for (size_t i = 0; i < notes.warning_count; i++)
        warnings = json_push(warnings, json_text(notes.warnings[i]));
    notes_free(&notes);
    for (size_t i = 0; i < json_array_size(later); i++)
        warnings = json_push(warnings, json_incref(json_array_get(later, i)));
    if (summary->host.name[0])
        answer = json_put(answer, "host", json_text(summary->host.name));
    answer = json_put(add_span(answer, summary, sampler, query), "replay",
                      json_boolean(summary->host.is_replay));
    return json_put(json_put(answer, "coverage", json_real(coverage_of(sampler))), "warnings",
                    warnings);
}

void provenance_write_heading(const json_t *answer, struct buffer *out)
{
    double coverage = json_number_at(answer, "coverage");
    int64_t start_ns, end_ns;

    if (!json_object_get(answer, "start") ||
        !clock_parse(json_text_at(answer, "start"), &start_ns) ||
        !clock_parse(json_text_at(answer, "end"), &end_ns))
        return;
    buffer_printf(out, "%s%s, %s. Sampled %.0f%% of the time.\n",
                  json_is_true(json_object_get(answer, "replay")) ? "A replay on " : "",
                  json_text_at(answer, "host"), clock_span(start_ns, end_ns).text,
                  coverage > 0.995 ? 100 : floor(100 * coverage));
}

void provenance_write_warnings(const json_t *answer, const char *prefix, struct buffer *out)
{
    const json_t *warning;
    size_t i;

    json_array_foreach (json_object_get(answer, "warnings"), i, warning)
        buffer_printf(out, "%s%s\n", prefix, json_string_value(warning));
}
