#include "agent/commands/stat/print.h"

#include "agent/analysis/findings/findings.h"
#include "agent/base/text.h"
#include "agent/render/explain_text.h"
#include "agent/render/readings_text.h"
#include "agent/render/status_json.h"
#include "agent/render/summary_json.h"
#include "agent/render/summary_text.h"

static double value_of(const struct counted_event *one)
{
    return (double)one->count.events * one->event.scale;
}

static double running_share_of(const struct counted_event *one)
{
    return (double)one->count.running_ns / (double)one->count.enabled_ns;
}

static bool is_explained(const struct measurement *measurement)
{
    return measurement->ranking->question.subject == SUBJECT_FINDINGS;
}

/* NULL if there is no memory. */
static json_t *findings_json(const struct measurement *measurement, const struct subject *subject)
{
    const struct measured_process process = {subject->words, subject->pid};
    struct summary all = {.duration_ns = (uint64_t)(measurement->seconds * NS_PER_SECOND)};
    json_t *findings = NULL;

    if (summary_merge(&all, &measurement->snapshot->totals) == 0 &&
        summary_merge(&all, &measurement->ranked) == 0) {
        for (size_t i = 0; i < all.sampler_count; i++)
            sampler_summary_add_window(&all.samplers[i], all.samplers[i].nodes,
                                       &(struct sampler_cpus){0}, 0);
        findings = findings_of(&(struct findings_query){
            {&all, NULL, &measurement->ranking->question.query}, NULL, &process, true});
    }
    summary_free(&all);
    return findings;
}

void stat_write_text(const struct measurement *measurement, const struct subject *subject,
                     struct buffer *out)
{
    static const char *const words[] = {[COUNT_NOT_COUNTED] = "not counted",
                                        [COUNT_UNSUPPORTED] = "not supported",
                                        [COUNT_SCHEDULED] = "EBB scheduled",
                                        [COUNT_NOT_SCHEDULED] = "EBB not scheduled"};
    const struct health *sampling = &measurement->sampling;

    buffer_add_text(out, "\n");
    text_add_printable(out, subject->command ? subject->command : "process");
    buffer_printf(out, " (pid %d): %.3f s", subject->pid, measurement->seconds);
    if (subject->command)
        buffer_printf(out, ", exit status %d\nCPU time: %.3f s user, %.3f s system",
                      subject->exit_status, subject->user_seconds, subject->system_seconds);
    buffer_add_text(out, "\n\n== counters ==\n");
    for (size_t i = 0; i < measurement->counting.event_count; i++) {
        const struct counted_event *one = &measurement->counting.events[i];

        if (one->state == COUNT_COUNTED)
            readings_write_row(out, one->event.name, value_of(one), one->event.unit,
                               running_share_of(one));
        else
            readings_write_gap(out, one->event.name, words[one->state]);
    }
    if (is_explained(measurement)) {
        json_t *findings = findings_json(measurement, subject);

        out->failed |= !findings;
        buffer_add_text(out, "\n== findings ==\n");
        explain_write_text(findings, out);
        json_decref(findings);
    } else if (measurement->minutes) {
        buffer_add_text(out, "\n");
        ranking_request_write(measurement->ranking, &measurement->ranked, out);
    } else {
        summary_write_samplers(&measurement->snapshot->totals, out);
    }
    if (sampling->state == HEALTH_RUNNING && !sampling->cause[0])
        return;
    if (sampling->state == HEALTH_RUNNING)
        buffer_add_text(out, "\nThe samples tell less than usual: ");
    else
        buffer_printf(out, "\n%s: ",
                      health_is_up(sampling) ? "Memory samples are missing" : "No memory samples");
    text_add_printable(out, sampling->cause);
    buffer_printf(out, "\n  fix: %s\n", sampling->fix);
}

static json_t *counter_json(const struct counted_event *one)
{
    bool has_count = one->state == COUNT_COUNTED,
         is_scaled = one->event.scale < 1 || one->event.scale > 1;
    json_t *value = json_null();

    if (has_count)
        value = is_scaled ? json_real(value_of(one)) : json_integer((json_int_t)one->count.events);
    return json_pack("{ss ss so so so}", "event", one->event.name, "state",
                     count_state_name(one->state), "value", value, "unit",
                     json_text(one->event.unit), "running_ratio",
                     has_count ? json_real(running_share_of(one)) : json_null());
}

void stat_write_json(const struct measurement *measurement, const struct subject *subject,
                     struct buffer *out)
{
    json_t *counters = json_array();

    for (size_t i = 0; i < measurement->counting.event_count; i++)
        counters = json_push(counters, counter_json(&measurement->counting.events[i]));

    json_t *all = json_pack("{so si so sf so so}", "command",
                            subject->command ? json_text(subject->command) : json_null(), "pid",
                            subject->pid, "exit_status",
                            subject->command ? json_integer(subject->exit_status) : json_null(),
                            "seconds", measurement->seconds, "counters", counters, "sampling",
                            status_json_collector("perf", &measurement->sampling));

    all = json_put(all, "user_seconds",
                   subject->command ? json_real(subject->user_seconds) : json_null());
    all = json_put(all, "system_seconds",
                   subject->command ? json_real(subject->system_seconds) : json_null());
    if (measurement->minutes) {
        json_t *top = is_explained(measurement)
                          ? findings_json(measurement, subject)
                          : ranking_request_json(measurement->ranking, &measurement->ranked);

        out->failed |= json_object_update(all, top) != 0;
        json_decref(top);
    }
    json_add_to(out,
                summary_add_json(all, &(struct metrics_input){&measurement->snapshot->totals,
                                                              .snapshot = measurement->snapshot}));
}
