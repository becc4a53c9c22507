/* A group waits for page walks on small pages. */
#include "agent/analysis/findings/fixes.h"
#include "agent/analysis/sampler_figures.h"
#include "agent/base/figures.h"

#define STALLS_PER_SECOND 1

static const char *obstacle(const struct examination *examination)
{
    const struct sampler_summary *sampler = examination->sampler;

    if (!sampler_measures(&sampler->info, MEASURES_OP_DETAIL))
        return "only IBS's raw registers tell what a page walk takes, and these samples lack them";
    return sampler_summary_withheld(sampler) & (BIT(FACT_TLB_REFILL) | BIT(FACT_PAGE_SIZE))
               ? "the kernel withheld the addresses without which TLB results are not valid"
               : NULL;
}

static bool is_in_files(const struct workload *workload)
{
    struct resident all = resident_beside(workload->facts, ANY_NODE);

    if (workload->data_cycles > 0)
        return workload->file_cycles >= workload->data_cycles / 2;
    return (double)all.file > 0.8 * resident_bytes(&all);
}

static enum outcome judge(const struct examination *examination, const struct workload *workload,
                          struct finding *finding)
{
    const count_t *cells = workload->cells;
    double walks = (double)cells[GROUP_SMALL_WALKS],
           cycles = (double)cells[GROUP_SMALL_WALK_CYCLES];

    finding->saving = (struct saving){walks / workload->period, cycles, workload->cost.walk_squares,
                                      .products = workload->cost.walk_squares};
    if (!saving_matters(&finding->saving, workload))
        return OUTCOME_NOTHING;
    if (is_in_files(workload))
        return SET_ASIDE(finding,
                         "It waits for page walks, but most of its loads are of mapped files or of "
                         "the kernel's memory, which a program cannot put on huge pages.");
    if (examination->facts &&
        examination->facts->settings.compaction_stalls_per_second >= STALLS_PER_SECOND)
        return SET_ASIDE(
            finding, "It waits for page walks, but this host already stalls to find huge pages. "
                     "Asking for more would make that worse; reserve them at boot instead.");

    double share = ratio_of(walks, (double)cells[GROUP_TLB_LOOKUPS]);

    finding_say(finding, "%s uses more 4 KiB pages than the CPU can keep the addresses of.",
                workload->name);
    finding_say(finding,
                "For %s of its memory accesses the CPU has to walk the page tables, which takes "
                "%.0f cycles. One 2 MiB page covers as much as 512 small ones.",
                figure_percent(share).text, cycles / walks);
    finding_note(finding, "small_page_walk_share", share);
    finding_note(finding, "walk_cycles", cycles / walks);
    fix_by_huge_pages(examination, workload, finding);
    return OUTCOME_FOUND;
}

const struct rule tlb_pressure_rule = {"tlb_pressure", "page walks", obstacle, judge};
