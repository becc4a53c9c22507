#include "collectors/uncore/table.h"

#include "collectors/base/macros.h"

/* clang-format off */
const struct uncore_recipe uncore_recipes[] = {
    {&dram_readings, ON_ZEN4 | ON_ZEN5 | ON_ZEN6, "amd_umc", 64, 1,
     .flows = {{"read", "event=0xa,rdwrmask=1"}, {"write", "event=0xa,rdwrmask=2"}}},
    {&dram_readings, ON_ZEN2_OR_3, "amd_df", 64, 1,
     {{"both", "umask=0x38"}}, 0x07, 8},
    /* By the cores of this socket, then of the other. */
    {&dram_readings, ON_ZEN4, "amd_df", 64, 1,
     {{"read", "umask=0x7fe"}, {"write", "umask=0x7ff"},
      {"read", "umask=0xbfe"}, {"write", "umask=0xbff"}}, 0x1f, 12},
    {&dram_readings, ON_ZEN5, "amd_df", 64, 1,
     {{"read", "umask=0xffe"}, {"write", "umask=0xfff"}}, 0x1f, 12},

    {&link_readings, ON_ZEN2_OR_3, "amd_df", 32, 1,
     {{"out", "umask=0x2"}}, 0x7c7, 4},
    {&link_readings, ON_ZEN4, "amd_df", 64, 1,
     {{"out", "umask=0xf3e"}}, 0xb5f, 8},
    {&link_readings, ON_ZEN5, "amd_df", 64, 1,
     {{"out", "umask=0xf3e"}, {"in", "umask=0xf3f"}}, 0xd5f, 6},

    /* A channel has two schedulers, and older kernels' aliases count only the first. */
    {&dram_readings, ON_XEON6, "uncore_imc", 64, 1,
     .flows = {{"read", "event=0x5,umask=0xcf"}, {"write", "event=0x5,umask=0xf0"},
               {"read", "event=0x6,umask=0xcf"}, {"write", "event=0x6,umask=0xf0"}}},
    /* Intel's other codes differ by generation, and the kernel's aliases know them. */
    {&dram_readings, ON_INTEL, "uncore_imc", 64, 1,
     .flows = {{"read", "cas_count_read_sch0"}, {"write", "cas_count_write_sch0"},
               {"read", "cas_count_read_sch1"}, {"write", "cas_count_write_sch1"}}},
    {&dram_readings, ON_INTEL, "uncore_imc", 64, 1,
     .flows = {{"read", "cas_count_read"}, {"write", "cas_count_write"}}},
    {&dram_readings, ON_INTEL, "uncore_imc", 64, 1,
     .flows = {{"read", "data_reads"}, {"write", "data_writes"}}},
    {&dram_readings, ON_INTEL, "uncore_imc_free_running", 64, 1,
     .flows = {{"read", "data_read"}, {"write", "data_write"}}},

    /* Nine data flits carry a cache line. */
    {&link_readings, ON_INTEL, "uncore_upi", 64, 9,
     .flows = {{"out", "event=0x2,umask=0xf"}, {"in", "event=0x3,umask=0xf"}}},
    {&link_readings, ON_INTEL, "uncore_qpi", 8, 1,
     .flows = {{"out", "event=0x0,umask=0x2"}}},
};
/* clang-format on */

const size_t uncore_recipe_count = ARRAY_LENGTH(uncore_recipes);

/*
 * EPYC's models, which parts of the same dies share. On others the codes may differ. Naples is left
 * out, because perf's and LIKWID's tables disagree on which of its events are DRAM and which links.
 */
static const struct {
    uint8_t family, first, last;
    enum uncore_part part;
} epyc_models[] = {
    {0x17, 0x30, 0x3f, ON_ZEN2_OR_3}, /* Rome */
    {0x19, 0x00, 0x0f, ON_ZEN2_OR_3}, /* Milan */
    {0x19, 0x10, 0x1f, ON_ZEN4},      /* Genoa */
    {0x19, 0xa0, 0xaf, ON_ZEN4},      /* Bergamo, Siena */
    {0x1a, 0x00, 0x1f, ON_ZEN5},      /* Turin */
    {0x1a, 0x50, 0x5f, ON_ZEN6},
};

/* Granite Rapids and its D part, Sierra Forest, Grand Ridge and Clearwater Forest. */
static const uint8_t xeon6_models[] = {0xad, 0xae, 0xaf, 0xb6, 0xdd};

unsigned uncore_part_of(const struct cpu_model *cpu)
{
    for (size_t i = 0; cpu->vendor == VENDOR_INTEL && i < ARRAY_LENGTH(xeon6_models); i++)
        if (cpu->family == 6 && cpu->model == xeon6_models[i])
            return ON_INTEL | ON_XEON6;
    for (size_t i = 0; cpu->vendor == VENDOR_AMD && i < ARRAY_LENGTH(epyc_models); i++)
        if (cpu->family == epyc_models[i].family && cpu->model >= epyc_models[i].first &&
            cpu->model <= epyc_models[i].last)
            return epyc_models[i].part;
    return cpu->vendor == VENDOR_INTEL ? ON_INTEL : 0;
}
