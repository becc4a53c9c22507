#include <math.h>

#include "agent/base/figures.h"
#include "agent/base/text.h"
#include "agent/commands/report/report.h"
#include "agent/render/provenance.h"
#include "agent/render/readings_text.h"
#include "agent/render/summary_json.h"
#include "agent/render/summary_text.h"

static const char *const format_names[] = {
    [RECORDING_UNKNOWN] = "unknown",
    [RECORDING_PERF_DATA] = "perf.data",
    [RECORDING_TRACE] = "ibs_monitor trace",
    [RECORDING_OTHER] = "saved stream",
};

static const char *format_of(const struct report_file *file)
{
    if (file->is_archive)
        return "archive";
    if (file->kind == SOURCE_IS_FILE)
        return format_names[file->recording.format];
    if (file->kind == SOURCE_IS_SUMMARIES)
        return format_names[RECORDING_OTHER];
    return file->kind == SOURCE_IS_FOLDER ? "history" : "agent";
}

static void write_file(const struct report_file *file, struct buffer *out)
{
    const struct recording *recording = &file->recording;

    if (file->kind != SOURCE_IS_FILE) {
        buffer_add_text(out, "From ");
        text_add_printable(out, file->path);
        buffer_add_text(out, "\n");
        return;
    }
    text_add_printable(out, file->path);
    buffer_printf(out, ": %s", format_of(file));
    if (recording->host_name[0]) {
        buffer_add_text(out, " from ");
        text_add_printable(out, recording->host_name);
    }
    if (cpu_model_zen(&recording->cpu))
        buffer_printf(out, ", %s", cpu_model_microarch(&recording->cpu));
    if (file->node_count)
        buffer_printf(out, ", %u CPU%s in %u node%s", file->cpu_count,
                      file->cpu_count == 1 ? "" : "s", file->node_count,
                      file->node_count == 1 ? "" : "s");
    if (recording->last_ns > recording->first_ns)
        buffer_printf(out, ", %s s",
                      figure_seconds((double)(recording->last_ns - recording->first_ns)).text);
    buffer_add_text(out, "\n");
}

void report_write_advice(const struct report *report, struct buffer *out)
{
    if (summary_has_memory_samples(&report->summary) || report->summary.notes.matches_nothing ||
        selection_picks_tenants(&report->ranking.question.query.selection))
        return;
    if (report->files->kind != SOURCE_IS_FILE) {
        buffer_add_text(out, "There are no memory samples in this time. On the host, `ibs_exporter "
                             "doctor` says why.\n");
        return;
    }
    buffer_add_text(out, "There are no memory samples here. To record some:\n");
    /* Nothing tells where it will be run, so it must be safe on every kernel. */
    if (report->summary.host.cpu.vendor != VENDOR_INTEL)
        buffer_add_text(out,
                        "  on AMD:    perf record -a -e ibs_op/cnt_ctl=1/ -c 1000000 -W -d "
                        "--phys-data --all-cgroups -- sleep 10\n"
                        "             (before Linux 6.1, add --raw-samples; from 6.14 to 7.0 that "
                        "can crash the host)\n");
    if (report->summary.host.cpu.vendor != VENDOR_AMD)
        buffer_add_text(out, "  on Intel:  perf record -a -e cpu/mem-loads,ldlat=30/P -W -d "
                             "--phys-data --all-cgroups -- sleep 10\n"
                             "             (on hybrid and Sapphire Rapids parts: perf mem record "
                             "-a -p --all-cgroups -- sleep 10)\n");
}

void report_write_sources(const struct report *report, struct buffer *out)
{
    for (size_t i = 0; i < report->file_count; i++)
        write_file(&report->files[i], out);
}

void report_write_text(const struct report *report, struct buffer *out)
{
    json_t *about = summary_provenance(&report->summary, &report->ranking.question.query);

    out->failed |= !about;
    report_write_sources(report, out);
    provenance_write_heading(about, out);
    provenance_write_warnings(about, "", out);
    json_decref(about);
    readings_write_text(&report->summary.readings, out);
    summary_write_samplers(&report->summary, out);
    if (!summary_has_memory_samples(&report->summary))
        buffer_add_text(out, "\n");
    report_write_advice(report, out);
}

static json_t *file_json(const struct report_file *file)
{
    const struct recording *recording = &file->recording;
    double seconds = (double)(recording->last_ns - recording->first_ns) / NS_PER_SECOND;
    json_t *warnings = json_array();

    for (size_t i = 0; i < recording->warning_count; i++)
        warnings = json_push(warnings, json_text(recording->warnings[i]));
    return json_pack("{so ss so ss ss so so}", "path", json_text(file->path), "format",
                     format_of(file), "host", json_text(recording->host_name), "vendor",
                     cpu_vendor_name(recording->cpu.vendor), "microarch",
                     cpu_model_microarch(&recording->cpu), "seconds",
                     json_number(recording->last_ns ? seconds : NAN), "warnings", warnings);
}

void report_write_json(const struct report *report, struct buffer *out)
{
    json_t *files = json_array();

    for (size_t i = 0; i < report->file_count; i++)
        files = json_push(files, file_json(&report->files[i]));
    json_add_to(out, json_put(summary_json(&report->summary, &report->ranking.question.query),
                              "files", files));
}
