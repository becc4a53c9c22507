#include <math.h>

#include "agent/analysis/sampler_figures.h"
#include "agent/base/figures.h"
#include "agent/base/text.h"
#include "agent/commands/report/report.h"
#include "agent/model/labels.h"
#include "agent/render/groups_text.h"
#include "agent/render/matrix_text.h"
#include "agent/render/readings_text.h"

#define COUNT(value) (figure_count((double)(value)).text)
#define PERCENT(part, whole) (figure_percent(summary_ratio((double)(part), (double)(whole))).text)

static void write_file(const struct report_file *file, struct buffer *out)
{
    const struct recording *recording = &file->recording;

    text_add_printable(out, file->path);
    buffer_printf(out, ": %s", report_format_name(recording->format));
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

/* "user 90.0%, kernel 10.0%", for the cells that have a name and are not 0. */
static void write_shares(const struct summary *summary, const char *title, size_t first,
                         const struct words *words, double whole, struct buffer *out)
{
    size_t written = 0;

    for (size_t i = 1; i <= words->count; i++) {
        size_t index = i % words->count; /* unknown last */

        if (!words->names[index] || !summary->cells[first + index])
            continue;
        if (written++)
            buffer_add_text(out, ", ");
        else
            buffer_printf(out, "  %-12s", title);
        buffer_printf(out, "%s %s", words->names[index],
                      PERCENT(summary->cells[first + index], whole));
    }
    if (written)
        buffer_add_text(out, "\n");
}

static void write_heading(const struct summary *summary, struct buffer *out)
{
    const count_t *cells = summary->cells;
    count_t samples = cells[CELL_SAMPLES], lost = cells[CELL_LOST_SAMPLES];
    double events = summary_sum(summary, CELL_EVENTS, MODE_COUNT);

    buffer_printf(out, "\n== %s ==\n  %-12s%s, standing for %s events\n", summary->info->name,
                  "samples", COUNT(samples), COUNT(events));
    buffer_printf(out, "  %-12s%s lost (%s), %s invalid", "missing", COUNT(lost),
                  PERCENT(lost, samples + lost), COUNT(cells[CELL_INVALID_SAMPLES]));
    if (cells[CELL_THROTTLED_NS])
        buffer_printf(out, ", %s s throttled",
                      figure_seconds((double)cells[CELL_THROTTLED_NS]).text);
    buffer_add_text(out,
                    lost || cells[CELL_THROTTLED_NS] ? "; no figure is scaled for that\n" : "\n");
    write_shares(summary, "mode", CELL_EVENTS, &mode_words, events, out);
}

static void write_sources(const struct summary *summary, enum memory_op op, const char *title,
                          struct buffer *out)
{
    const struct op_summary *all = &summary->by_op[op];
    bool is_timed = op == OP_LOAD && summary_has(summary, MEASURES_LATENCY);

    if (!(all->samples > 0))
        return;
    buffer_printf(out, "\n%s (%s samples%s)\n  %-13s%7s%7s%10s", title, COUNT(all->samples),
                  is_timed ? "; latency in cycles" : "", "source", "share", "+/-", "samples");
    if (is_timed)
        buffer_printf(out, "%7s%7s%7s%11s%8s", "mean", "p50", "p99", "of cycles", "HITM");
    buffer_add_text(out, "\n");
    for (unsigned i = 1; i <= SOURCE_COUNT; i++) {
        const struct source_summary *one = &all->sources[i % SOURCE_COUNT];
        const struct latency_summary *latency = &one->latency;

        if (!(one->samples > 0))
            continue;
        buffer_printf(out, "  %-13s %6s %6s %9s", source_words.names[i % SOURCE_COUNT],
                      PERCENT(one->share, 1), PERCENT(one->error, 1), COUNT(one->samples));
        if (is_timed)
            buffer_printf(out, " %6s %6s %6s %10s %7s", COUNT(latency->mean), COUNT(latency->p50),
                          COUNT(latency->p99),
                          PERCENT(latency->cycles, isnan(latency->mean) ? 0 : all->cycles),
                          PERCENT(one->hitm_share, 1));
        buffer_add_text(out, "\n");
    }
}

static void write_pages(const struct summary *summary, count_t tlb_misses, struct buffer *out)
{
    write_shares(summary, "page size", CELL_PAGES, &page_size_words,
                 summary_sum(summary, CELL_PAGES + PAGE_4K, PAGE_COUNT - PAGE_4K), out);
    if (summary->cells[CELL_TLB_REFILL_CYCLES])
        buffer_printf(out, "  %-12s%s cycles for each miss of the L1 TLB\n", "refill",
                      COUNT(summary_ratio((double)summary->cells[CELL_TLB_REFILL_CYCLES],
                                          (double)tlb_misses)));
}

static void write_tlb(const struct summary *summary, struct buffer *out)
{
    const count_t *dtlb = summary->cells + CELL_DTLB;
    double lookups = summary_sum(summary, CELL_DTLB + DTLB_L1_HIT, DTLB_COUNT - DTLB_L1_HIT);

    if (!(lookups > 0))
        return;
    buffer_add_text(out, "\nData TLB\n");
    write_shares(summary, "look-ups", CELL_DTLB, &dtlb_words, lookups, out);
    write_pages(summary, dtlb[DTLB_L2_HIT] + dtlb[DTLB_MISS], out);
}

static void write_ops(const struct summary *summary, struct buffer *out)
{
    const count_t *traits = summary->cells + CELL_TRAITS;
    double ops = summary_sum(summary, CELL_EVENTS, MODE_COUNT);
    double memory_ops = summary_sum(summary, CELL_MEMORY_OPS, (size_t)OP_COUNT * SOURCE_COUNT);

    buffer_printf(
        out, "\nBranches and other ops\n  %-12s%s of ops; %s taken, %s returns, %s mispredicted\n",
        "branches", PERCENT(traits[TRAIT_BRANCH], ops),
        PERCENT(traits[TRAIT_BRANCH_TAKEN], traits[TRAIT_BRANCH]),
        PERCENT(traits[TRAIT_BRANCH_RETURN], traits[TRAIT_BRANCH]),
        PERCENT(traits[TRAIT_BRANCH_MISPREDICT], traits[TRAIT_BRANCH]));
    buffer_printf(out, "  %-12s%s of ops; %s locked, %s misaligned\n", "memory",
                  PERCENT(memory_ops, ops), PERCENT(traits[TRAIT_LOCKED], memory_ops),
                  PERCENT(traits[TRAIT_MISALIGNED], memory_ops));
    buffer_printf(out, "  %-12s%s of ops\n  %-12s%s cycles from tagging, on average\n", "microcode",
                  PERCENT(traits[TRAIT_MICROCODE], ops), "retirement",
                  COUNT(summary_ratio((double)summary->cells[CELL_RETIRE_CYCLES], ops)));
}

static void write_fetches(const struct summary *summary, struct buffer *out)
{
    const struct latency_summary *latency = &summary->fetch_latency;
    const count_t *fetches = summary->cells + CELL_FETCHES;

    buffer_add_text(out, "\nInstruction fetches (misses are a share of those not killed)\n");
    write_shares(summary, "result", CELL_FETCHES, &fetch_result_words,
                 summary_sum(summary, CELL_FETCHES, FETCH_COUNT), out);
    write_shares(summary, "misses", CELL_TRAITS, &fetch_level_words,
                 (double)(fetches[FETCH_COMPLETED] + fetches[FETCH_ABORTED]), out);
    buffer_printf(out, "  %-12smean %s, p50 %s, p99 %s cycles\n", "latency", COUNT(latency->mean),
                  COUNT(latency->p50), COUNT(latency->p99));
    write_pages(summary, summary->cells[CELL_TRAITS + TRAIT_MISS_ITLB_L1], out);
}

static void write_sampler(const struct sampler_totals *sampler, const struct topology *topology,
                          struct buffer *out)
{
    struct summary summary;

    summary_of(&summary, sampler);
    write_heading(&summary, out);
    write_sources(&summary, OP_LOAD, "Where loads were served", out);
    matrix_write(sampler, topology, out);
    write_sources(&summary, OP_STORE, "Where stores were served", out);
    write_sources(&summary, OP_PREFETCH, "Where software prefetches were served", out);
    write_tlb(&summary, out);
    if (sampler->withheld)
        buffer_add_text(out, "\nThe kernel blanked the physical addresses in the registers, so the "
                             "TLB and page\nfigures that depend on them are left out.\n");
    if (summary_has(&summary, MEASURES_OP_DETAIL))
        write_ops(&summary, out);
    if (summary_has(&summary, MEASURES_FETCHES))
        write_fetches(&summary, out);
}

static bool has_memory_samples(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->sampler_count; i++) {
        const struct node_counts *node_counts = snapshot->samplers[i].node_counts;

        for (uint16_t node = 0; node < node_counts->node_count; node++)
            for (size_t cell = CELL_MEMORY_SAMPLES; cell < CELL_HITM; cell++)
                if (node_counts_row(node_counts, node)[cell])
                    return true;
    }
    return false;
}

void report_write_advice(const struct report *report, struct buffer *out)
{
    if (has_memory_samples(report->snapshot))
        return;
    buffer_add_text(out, "There are no memory samples here. To record some:\n");
    /* Nothing tells where it will be run, so it must be safe on every kernel. */
    if (report->cpu.vendor != VENDOR_INTEL)
        buffer_add_text(out,
                        "  on AMD:    perf record -a -e ibs_op/cnt_ctl=1/ -c 1000000 -W -d "
                        "--phys-data -- sleep 10\n"
                        "             (before Linux 6.1, add --raw-samples; from 6.14 to 7.0 that "
                        "can crash the host)\n");
    if (report->cpu.vendor != VENDOR_AMD)
        buffer_add_text(out, "  on Intel:  perf record -a -e cpu/mem-loads,ldlat=30/P -W -d "
                             "--phys-data -- sleep 10\n"
                             "             (on hybrid and Sapphire Rapids parts: perf mem record "
                             "-a -p -- sleep 10)\n");
}

void report_write_samplers(const struct snapshot *snapshot, struct buffer *out)
{
    for (size_t i = 0; i < snapshot->sampler_count; i++) {
        write_sampler(&snapshot->samplers[i], snapshot->topology, out);
        groups_write(snapshot, i, out);
    }
    if (has_memory_samples(snapshot))
        buffer_add_text(
            out,
            "\nShares are estimates, and +/- is their 95% sampling error. Percentiles come from\n"
            "buckets 9% wide. HITM is the share that found the line modified in another cache.\n");
}

void report_write_text(const struct report *report, struct buffer *out)
{
    for (size_t i = 0; i < report->file_count; i++)
        write_file(&report->files[i], out);
    counts_write(&report->snapshot->readings, out);
    report_write_samplers(report->snapshot, out);
    if (!has_memory_samples(report->snapshot))
        buffer_add_text(out, "\n");
    report_write_advice(report, out);
}
