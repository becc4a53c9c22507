#include "agent/render/summary_text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "agent/analysis/sampler_figures.h"
#include "agent/base/figures.h"
#include "agent/base/table.h"
#include "agent/model/labels.h"
#include "agent/render/groups_text.h"
#include "agent/render/matrix_text.h"

#define COUNT(value) (figure_count((double)(value)).text)
#define PERCENT(part, whole) (figure_percent(ratio_of((double)(part), (double)(whole))).text)
#define SHARE(share) (figure_percent(share).text)

/* A title, and then a sentence. */
static const struct table lines = {COLUMNS({"title", -11}), "  ", .end = " "};

__attribute__((format(printf, 3, 4))) static void write_line(struct buffer *out, const char *title,
                                                             const char *format, ...)
{
    va_list arguments;

    TABLE_ROW(out, &lines, title);
    va_start(arguments, format);
    buffer_vprintf(out, format, arguments);
    va_end(arguments);
    buffer_add_text(out, "\n");
}

/* "user 90.0%, kernel 10.0%", for the cells that have a name and are not 0. */
static void write_shares(const struct sampler_figures *figures, const char *title, size_t first,
                         const struct words *words, double whole, struct buffer *out)
{
    size_t written = 0;

    for (size_t i = 1; i <= words->count; i++) {
        size_t index = i % words->count; /* unknown last */

        if (!words->names[index] || !figures->cells[first + index])
            continue;
        if (written++)
            buffer_add_text(out, ", ");
        else
            TABLE_ROW(out, &lines, title);
        buffer_printf(out, "%s %s", words->names[index],
                      PERCENT(figures->cells[first + index], whole));
    }
    if (written)
        buffer_add_text(out, "\n");
}

static void write_heading(const struct sampler_figures *figures, struct buffer *out)
{
    double throttled_ns = (double)figures->cells[CELL_THROTTLED_NS];
    char throttled[80] = "";

    if (throttled_ns > 0)
        snprintf(throttled, sizeof(throttled), ", %s s throttled",
                 figure_seconds(throttled_ns).text);
    buffer_printf(out, "\n== %s ==\n", figures->info->name);
    write_line(out, "samples", "%s, standing for %s events", COUNT(figures->samples),
               COUNT(figures->events));
    write_line(out, "missing", "%s lost (%s), %s invalid%s%s", COUNT(figures->lost),
               SHARE(figures->lost_share), COUNT(figures->cells[CELL_INVALID_SAMPLES]), throttled,
               figures->lost > 0 || *throttled ? "; no figure is scaled for that" : "");
    write_shares(figures, "mode", CELL_EVENTS, &mode_words, figures->events, out);
}

static void write_sources(const struct sampler_figures *figures, enum memory_op op,
                          const char *title, struct buffer *out)
{
    const struct table table = {COLUMNS({"source", -13}, {"share", 6}, {"+/-", 6}, {"samples", 9},
                                        {"mean", 6}, {"p50", 6}, {"p99", 6}, {"of cycles", 10},
                                        {"HITM", 7}),
                                .start = "  "};
    const struct op_figures *all = &figures->by_op[op];
    bool is_timed = op == OP_LOAD && sampler_measures(figures->info, MEASURES_LATENCY);
    size_t columns = is_timed ? table.column_count : 4;

    if (!(all->samples > 0))
        return;
    buffer_printf(out, "\n%s (%s samples%s)\n", title, COUNT(all->samples),
                  is_timed ? "; latency in cycles" : "");
    table_add_headings(out, &table, columns);

    for (unsigned i = 1; i <= SOURCE_COUNT; i++) {
        const struct source_figures *one = &all->sources[i % SOURCE_COUNT];
        const struct latency_figures *latency = &one->latency;

        if (one->samples > 0)
            table_add_row(out, &table,
                          (const char *const[]){
                              source_words.names[i % SOURCE_COUNT], SHARE(one->share),
                              SHARE(one->error), COUNT(one->samples), COUNT(latency->mean),
                              COUNT(latency->p50), COUNT(latency->p99),
                              PERCENT(latency->cycles, isnan(latency->mean) ? 0 : all->cycles),
                              SHARE(one->hitm_share)},
                          columns);
    }
}

static void write_pages(const struct sampler_figures *figures, struct buffer *out)
{
    write_shares(figures, "page size", CELL_PAGES, &page_size_words,
                 (double)cells_sum(figures->cells + CELL_PAGES + PAGE_4K, PAGE_COUNT - PAGE_4K),
                 out);
    if (figures->cells[CELL_TLB_REFILL_CYCLES])
        write_line(out, "refill", "%s cycles for each miss of the L1 TLB",
                   COUNT(figures->tlb_refill_cycles));
}

static void write_tlb(const struct sampler_figures *figures, struct buffer *out)
{
    double lookups =
        (double)cells_sum(figures->cells + CELL_DTLB + DTLB_L1_HIT, DTLB_COUNT - DTLB_L1_HIT);

    if (!(lookups > 0))
        return;
    buffer_add_text(out, "\nData TLB\n");
    write_shares(figures, "look-ups", CELL_DTLB, &dtlb_words, lookups, out);
    write_pages(figures, out);
}

static void write_ops(const struct detail_figures *detail, struct buffer *out)
{
    buffer_add_text(out, "\nBranches and other ops\n");
    write_line(out, "branches", "%s of ops; %s taken, %s returns, %s mispredicted",
               SHARE(detail->branch_share), SHARE(detail->taken_share), SHARE(detail->return_share),
               SHARE(detail->mispredicted_share));
    write_line(out, "memory", "%s of ops; %s locked, %s misaligned", SHARE(detail->memory_share),
               SHARE(detail->locked_share), SHARE(detail->misaligned_share));
    write_line(out, "microcode", "%s of ops", SHARE(detail->microcode_share));
    write_line(out, "retirement", "%s cycles from tagging, on average",
               COUNT(detail->retire_cycles));
}

static void write_fetches(const struct sampler_figures *figures, struct buffer *out)
{
    const struct latency_figures *latency = &figures->fetch_latency;
    const count_t *fetches = figures->cells + CELL_FETCHES;

    buffer_add_text(out, "\nInstruction fetches (misses are a share of those not killed)\n");
    write_shares(figures, "result", CELL_FETCHES, &fetch_result_words,
                 (double)cells_sum(figures->cells + CELL_FETCHES, FETCH_COUNT), out);
    write_shares(figures, "misses", CELL_TRAITS, &fetch_level_words,
                 (double)(fetches[FETCH_COMPLETED] + fetches[FETCH_ABORTED]), out);
    write_line(out, "latency", "mean %s, p50 %s, p99 %s cycles", COUNT(latency->mean),
               COUNT(latency->p50), COUNT(latency->p99));
    write_pages(figures, out);
}

static void write_sampler(const struct sampler_summary *sampler, const struct topology *topology,
                          struct buffer *out)
{
    struct sampler_figures figures;

    sampler_figures_of(&figures, sampler, FIGURES_ALL);
    write_heading(&figures, out);
    write_sources(&figures, OP_LOAD, "Where loads were served", out);
    matrix_write_text(sampler, topology, out);
    write_sources(&figures, OP_STORE, "Where stores were served", out);
    write_sources(&figures, OP_PREFETCH, "Where software prefetches were served", out);
    write_tlb(&figures, out);
    if (figures.withheld)
        buffer_add_text(out, "\nThe kernel blanked the physical addresses in the registers, so the "
                             "TLB and page\nfigures that depend on them are left out.\n");
    if (sampler_measures(figures.info, MEASURES_OP_DETAIL))
        write_ops(&figures.detail, out);
    if (sampler_measures(figures.info, MEASURES_FETCHES))
        write_fetches(&figures, out);
}

bool summary_has_memory_samples(const struct summary *summary)
{
    for (size_t i = 0; i < summary->sampler_count; i++) {
        const struct node_counts *counts = summary->samplers[i].nodes;

        for (uint16_t node = 0; node < counts->node_count; node++)
            if (cells_sum(node_counts_row(counts, node) + CELL_MEMORY_SAMPLES,
                          (size_t)OP_COUNT * SOURCE_COUNT))
                return true;
    }
    return false;
}

void summary_write_samplers(const struct summary *summary, struct buffer *out)
{
    for (size_t i = 0; i < summary->sampler_count; i++) {
        write_sampler(&summary->samplers[i], summary->topology, out);
        groups_write_text(summary, &summary->samplers[i], out);
    }
    if (summary_has_memory_samples(summary))
        buffer_add_text(
            out,
            "\nShares are estimates, and +/- is their 95% sampling error. Mean, p50 and p99 are\n"
            "latencies, the last two from buckets 9% wide. \"Of cycles\" is the source's part of\n"
            "all the cycles that loads waited. HITM is the share that found the line modified\n"
            "in another cache.\n");
}
