#include "agent/render/metrics/sampler_series.h"

/* One sampler on the CPUs of one node. */
struct place {
    const struct sampler_summary *sampler;
    struct reach reach;
    uint16_t node;
    const char *node_word;
    const count_t *row;
};

static const struct words no_axis = {(const char *const[]){""}, 1};

uint32_t sources_of_host(const struct topology *topology)
{
    uint32_t sources = ~(BIT(SOURCE_REMOTE_CACHE) | BIT(SOURCE_REMOTE_DRAM) | SOURCES_FAR_MEMORY);

    for (uint16_t i = 1; i < topology->node_count; i++) {
        if (topology->nodes[i].has_memory && topology->nodes[i].socket == ID_UNKNOWN &&
            !topology->nodes[i].cpu_count)
            sources |= SOURCES_FAR_MEMORY;
    }
    if (topology_count_nodes(topology) != 1 || topology->socket_count > 1)
        sources |= BIT(SOURCE_REMOTE_CACHE) | BIT(SOURCE_REMOTE_DRAM);
    return sources;
}

static void for_each_place(struct walk *walk, void (*emit)(struct walk *, const struct place *))
{
    const struct summary *summary = walk->input->summary;
    const struct topology *topology = summary->topology;
    const struct family *family = walk->family;

    for (size_t i = 0; i < summary->sampler_count; i++) {
        const struct sampler_summary *sampler = &summary->samplers[i];
        struct reach reach = {&sampler->info, sampler->info.sources & sources_of_host(topology)};
        char word[ID_WORD_SIZE];

        if (!(sampler->info.measures & BIT(family->needs)) ||
            (family->facts && (sampler_summary_withheld(sampler) & family->facts)))
            continue;
        for (uint16_t node = 0; node < topology->node_count; node++) {
            const count_t *row = node_counts_row(sampler->nodes, node);

            if (node_counts_row_is_used(row))
                emit(walk, &(struct place){sampler, reach, node,
                                           id_word(topology->nodes[node].id, word), row});
        }
    }
}

static void emit_place_cells(struct walk *walk, const struct place *place)
{

    const struct family *family = walk->family;
    const struct words *first = family->axes[0] ? family->axes[0] : &no_axis;
    const struct words *second = family->axes[1] ? family->axes[1] : &no_axis;
    bool is_histogram = family->type == HISTOGRAM;
    const count_t *cells = place->row + family->cell;

    for (unsigned i = 0; i < first->count; i++) {
        for (unsigned j = 0; j < second->count; j++, cells += is_histogram ? HISTOGRAM_CELLS : 1) {
            if (!first->names[i] || !second->names[j])
                continue;
            /* Whatever was counted shows, even where we did not expect it. */
            if (!family->can_fill || family->can_fill(&place->reach, i, j) || cells[0] ||
                (is_histogram && cells[HISTOGRAM_ZERO]))
                walk_cells(walk,
                           LABELS(place->sampler->info.name, place->node_word, first->names[i],
                                  second->names[j]),
                           cells);
        }
    }
}

void emit_cells(struct walk *walk)
{
    for_each_place(walk, emit_place_cells);
}

static void emit_latency_totals(struct walk *walk, const struct place *place, bool is_sum)
{
    for (unsigned source = 0; source < source_words.count; source++) {
        const count_t *histogram = place->row + latency_cell(source);
        count_t count = histogram_count(histogram);

        if (source_words.names[source] && (count || can_fill_latency(&place->reach, source, 0)))
            walk_cells(
                walk,
                LABELS(place->sampler->info.name, place->node_word, source_words.names[source]),
                is_sum ? histogram + HISTOGRAM_SUM : &count);
    }
}

static void emit_place_latency_count(struct walk *walk, const struct place *place)
{
    emit_latency_totals(walk, place, false);
}

static void emit_place_latency_sum(struct walk *walk, const struct place *place)
{
    emit_latency_totals(walk, place, true);
}

void emit_latency_count(struct walk *walk)
{
    for_each_place(walk, emit_place_latency_count);
}

void emit_latency_sum(struct walk *walk)
{
    for_each_place(walk, emit_place_latency_sum);
}

static void emit_place_numa(struct walk *walk, const struct place *place)
{
    const struct topology *topology = walk->input->summary->topology;
    char word[ID_WORD_SIZE];

    for (uint16_t node = 0; node < topology->node_count; node++) {
        bool can_serve = node == NODE_UNKNOWN || topology->nodes[node].has_memory;
        unsigned expected = topology_locality(topology, place->node, node);

        for (unsigned locality = 0; locality < LOCALITY_COUNT; locality++) {
            const count_t *cells = place->row + numa_cell(node, locality);

            if (cells[NUMA_LOADS] || (can_serve && locality == expected))
                walk_cells(walk,
                           LABELS(place->sampler->info.name, place->node_word,
                                  id_word(topology->nodes[node].id, word),
                                  locality_words.names[locality]),
                           cells + walk->family->cell);
        }
    }
}

void emit_numa(struct walk *walk)
{
    for_each_place(walk, emit_place_numa);
}

static void emit_place_peak(struct walk *walk, const struct place *place)
{
    const struct sampler_state *state =
        &walk->input->snapshot->samplers[place->sampler - walk->input->summary->samplers];
    double peak;

    memcpy(&peak, (const char *)&state->peaks[place->node] + walk->family->cell, sizeof(peak));
    if (peak > 0)
        walk_number(walk, LABELS(place->sampler->info.name, place->node_word), peak);
}

void emit_peak(struct walk *walk)
{
    if (walk->input->snapshot)
        for_each_place(walk, emit_place_peak);
}

void emit_sampler_period(struct walk *walk)
{
    const struct summary *summary = walk->input->summary;

    for (size_t i = 0; i < summary->sampler_count; i++) {
        const struct sampler_info *info = &summary->samplers[i].info;

        if (info->period)
            walk_number(walk, LABELS(info->name), (double)info->period);
    }
}

void emit_sampler_cpus(struct walk *walk)
{
    const struct snapshot *snapshot = walk->input->snapshot;

    for (size_t i = 0; snapshot && i < snapshot->sampler_count; i++) {
        const char *name = snapshot->totals.samplers[i].info.name;
        const struct sampler_cpus *cpus = &snapshot->samplers[i].cpus;

        if (!cpus->wanted && !cpus->excluded)
            continue;
        walk_number(walk, LABELS(name, "wanted"), cpus->wanted);
        walk_number(walk, LABELS(name, "attached"), cpus->attached);
        walk_number(walk, LABELS(name, "excluded"), cpus->excluded);
        walk_number(walk, LABELS(name, "silent"), cpus->silent);
    }
}

bool can_fill_memory_op(const struct reach *reach, unsigned op, unsigned source)
{
    /* The hardware does not follow a store beyond L2. */
    const uint32_t store_sources = BIT(SOURCE_UNKNOWN) | BIT(SOURCE_UNCACHED) | BIT(SOURCE_L1) |
                                   BIT(SOURCE_L2) | BIT(SOURCE_MISS_BUFFER);

    if (op != OP_LOAD && reach->info->sees_only_loads)
        return false;
    if (op == OP_PREFETCH && !(reach->info->measures & BIT(MEASURES_PREFETCHES)))
        return false;
    return reach->sources & BIT(source) & (op == OP_STORE ? store_sources : UINT32_MAX);
}

bool can_fill_latency(const struct reach *reach, unsigned source, unsigned unused)
{
    (void)unused;
    return reach->sources & BIT(source) & ~(BIT(SOURCE_L1) | BIT(SOURCE_UNCACHED) | BIT(SOURCE_IO));
}

bool can_fill_hitm(const struct reach *reach, unsigned source, unsigned unused)
{
    (void)unused;
    return reach->sources & BIT(source) & SOURCES_SHARED_CACHE;
}

bool can_fill_dtlb(const struct reach *reach, unsigned result, unsigned unused)
{
    (void)unused;
    return reach->info->dtlb_results & BIT(result);
}

bool can_fill_page_size(const struct reach *reach, unsigned page_size, unsigned unused)
{
    (void)unused;
    return reach->info->page_sizes & BIT(page_size);
}

bool can_fill_trait(const struct reach *reach, unsigned trait, unsigned unused)
{
    (void)unused;
    return reach->info->traits & BIT(trait);
}
