#include "agent/render/explain_text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "agent/base/clock.h"
#include "agent/base/figures.h"
#include "agent/base/text.h"
#include "agent/render/provenance.h"

#define SHOWN_SET_ASIDE 3
#define INDENT "   "

__attribute__((format(printf, 3, 4))) static void say(struct buffer *out, const char *first,
                                                      const char *format, ...)
{
    struct buffer words = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&words, format, arguments);
    va_end(arguments);
    text_add_paragraph(out, first, buffer_text(&words));
    out->failed |= words.failed;
    buffer_free(&words);
}

static void add_baseline(const json_t *answer, struct buffer *out)
{
    const json_t *baseline = json_object_get(answer, "baseline");
    const char *host = json_text_at(baseline, "host");
    int64_t start_ns, end_ns;

    if (!json_object_get(baseline, "start") ||
        !clock_parse(json_text_at(baseline, "start"), &start_ns) ||
        !clock_parse(json_text_at(baseline, "end"), &end_ns))
        return;
    buffer_add_text(out, "Compared with ");
    if (strcmp(json_text_at(baseline, "group"), json_text_at(answer, "group")) != 0)
        buffer_printf(out, "%s, ", json_text_at(baseline, "group"));
    if (strcmp(host, json_text_at(answer, "host")) != 0)
        buffer_printf(out, "%s, ", host);
    buffer_printf(out, "%s.\n", clock_span(start_ns, end_ns).text);
}

static void add_finding(const json_t *finding, size_t number, struct buffer *out)
{
    char first[24];
    const json_t *fix;
    size_t i;

    snprintf(first, sizeof(first), "%zu. ", number);
    buffer_add_text(out, "\n");
    text_add_paragraph(out, first, json_text_at(finding, "summary"));
    say(out, INDENT, "Fixing this saves at most %.0f%% of %s load cycles (from %s samples).",
        100 * json_number_at(finding, "saving_share"),
        json_object_get(finding, "victims") ? "their" : "its",
        figure_count(json_number_at(finding, "samples")).text);
    json_array_foreach (json_object_get(finding, "fixes"), i, fix) {
        text_add_paragraph(out, INDENT "Fix: ", json_text_at(fix, "text"));
        if (json_object_get(fix, "command"))
            buffer_printf(out, INDENT "       %s\n", json_text_at(fix, "command"));
    }
}

static void add_set_aside(const json_t *list, struct buffer *out)
{
    const json_t *one;
    size_t i;

    if (json_array_size(list))
        buffer_add_text(out, "\nThese have a cost, but no fix that is sure to help:\n");
    json_array_foreach (list, i, one)
        if (i < SHOWN_SET_ASIDE)
            say(out, "- ", "%s: %s", json_text_at(one, "name"), json_text_at(one, "reason"));
    if (json_array_size(list) > SHOWN_SET_ASIDE)
        buffer_add_text(out, "- and more, which --format=json lists.\n");
}

/* Those that have the same reason, or none, make one sentence. */
static void add_subjects(const json_t *list, struct buffer *out)
{
    struct buffer subjects = {0};
    const json_t *one;
    size_t i;

    json_array_foreach (list, i, one) {
        const char *reason = json_text_at(one, "reason");

        buffer_printf(&subjects, "%s%s", subjects.size ? ", " : "", json_text_at(one, "subject"));
        if (i + 1 < json_array_size(list) &&
            strcmp(reason, json_text_at(json_array_get(list, i + 1), "reason")) == 0)
            continue;
        say(out, "", *reason ? "Not checked for %s: %s." : "Checked for %s%s.",
            buffer_text(&subjects), reason);
        subjects.size = 0;
    }
    out->failed |= subjects.failed;
    buffer_free(&subjects);
}

static void add_sensitivity(const json_t *sensitivity, struct buffer *out)
{
    double share = json_number_at(sensitivity, "smallest_visible_share"),
           groups = json_number_at(sensitivity, "groups"),
           blind = json_number_at(sensitivity, "groups_with_few_samples");

    if (isnan(share)) {
        say(out, "",
            "There are too few samples to show any problem. Ask for a longer time, or sample more "
            "often.");
        return;
    }
    say(out, "",
        "In %s, a problem that costs about %.0f%% of its load cycles would have been seen.",
        json_text_at(sensitivity, "name"), 100 * share);
    if (blind > 0 && groups > 1)
        say(out, "",
            "%.0f of the %.0f groups have too few samples to show even one of 50%%; a longer time "
            "has more.",
            blind, groups);
}

static void add_without_samples(const json_t *answer, struct buffer *out)
{
    const json_t *sentence;
    size_t i;

    say(out, "",
        "There are no memory samples, so there is no verdict and nothing could be checked. On the "
        "host, `ibs_exporter doctor` says why.");
    json_array_foreach (json_object_get(answer, "observations"), i, sentence)
        text_add_paragraph(out, "", json_string_value(sentence));
}

static void add_findings(const json_t *answer, struct buffer *out)
{
    const json_t *findings = json_object_get(answer, "findings"), *finding;
    double unshown = json_number_at(answer, "finding_count") - (double)json_array_size(findings);
    size_t i;

    json_array_foreach (findings, i, finding)
        add_finding(finding, i + 1, out);
    if (unshown > 0)
        buffer_printf(out, "\nThere are %.0f smaller findings. Raise --limit to see them.\n",
                      unshown);
    add_set_aside(json_object_get(answer, "set_aside"), out);
    buffer_add_text(out, "\n");
    if (json_array_size(findings)) {
        say(out, "",
            "A saving is an upper bound. The program may gain less, because a CPU often waits for "
            "several loads at once.");
    } else if (json_array_size(json_object_get(answer, "checked"))) {
        buffer_add_text(out, "Nothing was found to fix.\n");
        add_subjects(json_object_get(answer, "checked"), out);
        add_sensitivity(json_object_get(answer, "sensitivity"), out);
    }
    add_subjects(json_object_get(answer, "not_checked"), out);
}

void explain_write_text(const json_t *answer, struct buffer *out)
{
    provenance_write_heading(answer, out);
    if (json_is_true(json_object_get(answer, "memory_samples"))) {
        add_baseline(answer, out);
        if (json_object_get(answer, "verdict"))
            text_add_paragraph(out, "", json_text_at(answer, "verdict_summary"));
        add_findings(answer, out);
    } else {
        add_without_samples(answer, out);
    }
    provenance_write_warnings(answer, "", out);
}
