/*
 * Random runs of three hosts that measure different things, and whose nodes, cgroups, processes and
 * addresses have the same ids.
 */
#include "tests/unit/test.h"

#include <errno.h>
#include <math.h>

#include "agent/analysis/cache_lines.h"
#include "agent/analysis/sampler_figures.h"
#include "agent/collect/aggregation/aggregator_attribution.h"
#include "agent/wire/summary.h"

#define HOSTS 3
#define RUNS 8
#define NODES 4
#define GROUPS 5
#define PIDS 200
#define ROW_LIMIT 32
#define SEEDS 20

#define COMMON                                                                                     \
    (BIT(MEASURES_SAMPLES) | BIT(MEASURES_MEMORY) | BIT(MEASURES_LATENCY) | BIT(MEASURES_CGROUPS))

static const uint32_t measures_of_host[HOSTS] = {
    COMMON | BIT(MEASURES_HITM) | BIT(MEASURES_OP_DETAIL) | BIT(MEASURES_LOCKS),
    COMMON | BIT(MEASURES_OP_DETAIL) | BIT(MEASURES_LOCKS), COMMON | BIT(MEASURES_HITM)};
static const char *const host_names[HOSTS] = {"0", "1", "2"};
static const char *const labels[GROUPS] = {"/0", "/1", "/1/2", "/3", "/4"};

/* Counted the slow and obvious way. */
static struct truth {
    double samples[NODES], group_samples[GROUPS], cycles[HOSTS][PIDS], total_cycles, bytes;
    double l3_loads_that_tell, l3_hitm_loads, ops_that_tell, branches;
} truth;

static struct summary runs[RUNS];

static struct sample random_sample(uint64_t *seed, unsigned nodes, uint32_t measures)
{
    enum memory_source source = random_below(seed, SOURCE_COUNT);
    enum memory_op op = random_below(seed, 2) ? OP_LOAD : random_below(seed, OP_COUNT);
    uint64_t pid = random_below(seed, random_below(seed, 2) ? 3 : PIDS);

    return (struct sample){
        .period = 1 + random_below(seed, 1000000),
        .cpu = random_below(seed, nodes),
        .physical_address = GIB * (1 + random_below(seed, nodes)) + 8 * random_below(seed, 32),
        .pid = (int32_t)pid,
        .op = op,
        .source = source,
        .dtlb = DTLB_L1_HIT + random_below(seed, 3),
        .page_size = PAGE_4K,
        .hitm = (measures & BIT(MEASURES_HITM)) && op == OP_LOAD && random_below(seed, 3) == 0,
        .traits = measures & BIT(MEASURES_OP_DETAIL) ? random_below(seed, 2) << TRAIT_BRANCH : 0,
        .has_latency = op == OP_LOAD,
        .latency_cycles = 1 + random_below(seed, 2000),
    };
}

static void note_truth(const struct sample *sample, unsigned host, double weight)
{
    double period = (double)sample->period;

    truth.samples[sample->cpu]++;
    truth.group_samples[sample->pid % GROUPS]++;
    truth.cycles[host][sample->pid] += weight;
    truth.total_cycles += weight;
    if (sample->op == OP_LOAD && sample->source == SOURCE_L3 &&
        (measures_of_host[host] & BIT(MEASURES_HITM))) {
        truth.l3_loads_that_tell += period;
        truth.l3_hitm_loads += sample->hitm * period;
    }
    if (measures_of_host[host] & BIT(MEASURES_OP_DETAIL)) {
        truth.ops_that_tell += period;
        truth.branches += sample->traits ? period : 0;
    }
}

static void rank(struct summary *summary, const struct sampler_info *info,
                 const struct sample *sample, unsigned host, double weight)
{
    uint8_t hitm = info->measures & BIT(MEASURES_HITM) ? sample->hitm : HITM_UNMEASURED;
    const struct ranked_samples ranked = {{(int16_t)sample->cpu, -1, sample->source, hitm,
                                           .samples = 1, (double)sample->period, weight},
                                          {labels[sample->pid % GROUPS], host_names[host], "worker",
                                           sample->pid % 2 ? "scan" : "\xff", "/db", "ab12",
                                           "\tdb.c\t7\n", "main\n", "stats.hits", "/db"},
                                          sample,
                                          .code_offset = 1 + sample->period};
    struct sampler_summary *sampler;

    assert_int_equal(summary_add_sampler(summary, info, &sampler), 0);
    rankings_add(&sampler->rankings, &summary->names, &ranked, ~0U);
}

/* Each run meets its nodes in an order of its own, and gives its groups other ids. */
static void make_run(struct summary *summary, uint64_t *seed, unsigned run)
{
    unsigned host = run % HOSTS, nodes = 1 + random_below(seed, NODES);
    const struct sampler_info info = {"ibs_op", 1, measures_of_host[host], .sources = BIT(host)};
    struct run_info about = {{true, .cpu = {VENDOR_AMD, 0x19, 0x11}}};
    struct topology *earlier = topology_new(NULL);

    topology_add_node(earlier, (int32_t)random_below(seed, nodes));
    snprintf(about.host.name, sizeof(about.host.name), "%s", host_names[host]);

    struct topology *topology = test_topology(earlier, nodes, 1);
    struct aggregator *aggregator = aggregator_new(&about, topology, NULL);

    aggregator_start_attribution(aggregator, &(struct attribution_limits){GROUPS},
                                 (struct instant){0});

    struct sample_sink sink = sampler_counts_sink(aggregator_open_sampler(aggregator, &info));
    struct reading_sink readings = aggregator_reading_sink(aggregator);

    *summary = (struct summary){.row_limit = ROW_LIMIT};
    for (int i = 0; i < 1500; i++) {
        struct sample sample = random_sample(seed, nodes, info.measures);
        double weight = sample_weight(&sample, &info);

        sample.cgroup_id = 1 + (sample.pid + run) % GROUPS;
        sink.samples(sink.context, &sample, 1);
        rank(summary, &info, &sample, host, weight);
        note_truth(&sample, host, weight);
    }
    readings.take(readings.context, &(struct reading_key){&dram_readings, 0, "read", .scale = 1},
                  &(struct reading_value){{run + 1, 10, 5}});
    truth.bytes += run + 1;
    aggregator_close_window(aggregator, &(struct window_time){0});
    for (unsigned group = 0; group < GROUPS; group++) {
        struct group_name *name = group_name_new(&(struct group_name){.label = labels[group]});

        aggregator_name_cgroup(aggregator, 1 + (group + run) % GROUPS, name);
        group_name_unref(name);
    }

    struct snapshot *snapshot = aggregator_snapshot(aggregator);

    assert_int_equal(summary_merge(summary, &snapshot->totals), 0);
    summary_add_span(summary, 100 + 10 * (int64_t)run, 110 + 10 * (int64_t)run);
    sampler_summary_add_span(summary->samplers, summary->start_wall_ns, summary->end_wall_ns);
    summary->duration_ns = 10;
    snapshot_unref(snapshot);
    aggregator_free(aggregator);
    topology_unref(topology);
    topology_unref(earlier);
}

static void make_runs(uint64_t *seed)
{
    truth = (struct truth){0};
    for (unsigned run = 0; run < RUNS; run++) {
        summary_free(&runs[run]);
        make_run(&runs[run], seed, run);
    }
}

/* Merges two parts at random until one is left. */
static struct summary merge_somehow(uint64_t *seed, size_t row_limit)
{
    struct summary parts[RUNS];

    for (size_t i = 0; i < RUNS; i++) {
        parts[i] = (struct summary){.row_limit = row_limit};
        assert_int_equal(summary_merge(&parts[i], &runs[i]), 0);
    }
    for (size_t count = RUNS; count > 1; count--) {
        size_t taken = random_below(seed, count);
        struct summary part = parts[taken];

        parts[taken] = parts[count - 1];
        assert_int_equal(summary_merge(&parts[random_below(seed, count - 1)], &part), 0);
        summary_free(&part);
    }
    return parts[0];
}

static const count_t *row_of(const struct summary *summary, int32_t id)
{
    return node_counts_row(summary->samplers->nodes, topology_find_node(summary->topology, id));
}

static const struct group_counts *group_of(const struct summary *summary, const char *label)
{
    size_t index = 0;

    while (index < summary->group_count && strcmp(summary->groups[index]->label, label) != 0)
        index++;
    return sampler_summary_group(summary->samplers, index);
}

static void assert_same_counts(const struct summary *a, const struct summary *b)
{
    assert_memory_equal(&a->samplers->info.period, &b->samplers->info.period,
                        offsetof(struct sampler_info, sees_only_loads) -
                            offsetof(struct sampler_info, period));
    assert_string_equal(a->host.name, b->host.name);
    assert_true(a->start_wall_ns == b->start_wall_ns && a->end_wall_ns == b->end_wall_ns &&
                a->duration_ns == b->duration_ns && a->host.is_several == b->host.is_several);
    assert_true(a->samplers->start_wall_ns == b->samplers->start_wall_ns &&
                a->samplers->end_wall_ns == b->samplers->end_wall_ns);
    for (int32_t from = -1; from < NODES; from++) {
        assert_memory_equal(row_of(a, from) + CELL_SAMPLES, row_of(b, from) + CELL_SAMPLES,
                            (CELL_NUMA - CELL_SAMPLES) * sizeof(count_t));
        for (int32_t to = -1; to < NODES; to++)
            assert_memory_equal(row_of(a, from) + numa_cell(topology_find_node(a->topology, to), 0),
                                row_of(b, from) + numa_cell(topology_find_node(b->topology, to), 0),
                                sizeof(count_t) * LOCALITY_COUNT * NUMA_CELLS);
    }
    assert_int_equal(a->group_count, b->group_count);
    for (size_t i = 0; i < a->group_count; i++)
        assert_memory_equal(group_of(a, a->groups[i]->label), group_of(b, a->groups[i]->label),
                            sizeof(struct group_counts));
    assert_true(a->readings.count == 1 && b->readings.count == 1);
    assert_true(a->readings.items->events == b->readings.items->events &&
                a->readings.items->running_ns == b->readings.items->running_ns);
}

TEST(counts_merge_exactly_in_any_order)
{
    for (uint64_t seed = 1, turn = 0; turn < SEEDS; turn++) {
        make_runs(&seed);

        struct summary a = merge_somehow(&seed, 0), b = merge_somehow(&seed, ROW_LIMIT);

        assert_same_counts(&a, &b);
        for (int32_t node = 0; node < NODES; node++)
            assert_true((double)row_of(&a, node)[CELL_SAMPLES] == truth.samples[node]);
        for (size_t group = 0; group < GROUPS; group++)
            assert_true((double)group_of(&a, labels[group])->cells[GROUP_SAMPLES] ==
                        truth.group_samples[group]);
        assert_true((double)a.readings.items->events == truth.bytes && a.host.is_several);
        summary_free(&a);
        summary_free(&b);
    }
}

TEST(a_host_that_cannot_measure_something_dilutes_no_share_of_it)
{
    for (uint64_t seed = 2, turn = 0; turn < SEEDS; turn++) {
        make_runs(&seed);

        struct summary sum = merge_somehow(&seed, 0);
        struct sampler_figures figures;

        sampler_figures_of(&figures, sum.samplers, FIGURES_ALL);
        assert_true(figures.by_op[OP_LOAD].sources[SOURCE_L3].hitm_share ==
                    truth.l3_hitm_loads / truth.l3_loads_that_tell);
        assert_true(figures.detail.branch_share == truth.branches / truth.ops_that_tell);
        summary_free(&sum);
    }
}

TEST(detail_stays_within_its_bounds_in_any_order_and_hosts_stay_apart)
{
    for (uint64_t seed = 3, turn = 0; turn < SEEDS; turn++) {
        make_runs(&seed);

        struct summary sum = merge_somehow(&seed, turn % 2 ? ROW_LIMIT : 0);
        struct ranking ranking;

        assert_true(ranking_of(&ranking, &sum, &SELECT_ALL, RANK_PROCESSES));

        const struct topk *rows = ranking.rows;

        assert_true(ranking.total == truth.total_cycles && rows->floor > 0);
        assert_true(topk_error(rows, rows->rows) < rows->rows->weight / 4);
        for (const struct topk_row *row = rows->rows; row < rows->rows + rows->count; row++) {
            double *cycles =
                &truth.cycles[*ranking_name(&ranking, row, KEY_HOST) - '0'][row->key.pid];

            assert_true(row->weight <= *cycles && *cycles <= row->weight + topk_error(rows, row));
            *cycles = 0;
        }
        for (size_t host = 0; host < HOSTS; host++)
            for (size_t pid = 0; pid < PIDS; pid++)
                assert_true(truth.cycles[host][pid] <= rows->floor);
        ranking_free(&ranking);
        summary_free(&sum);
    }
}

static void assert_same_rankings(const struct summary *a, const struct summary *b)
{
    assert_true(a->samplers->rankings.total == b->samplers->rankings.total);
    for (size_t i = 0; i < RANK_TABLE_COUNT; i++) {
        const struct topk *left = &a->samplers->rankings.tables[i],
                          *right = &b->samplers->rankings.tables[i];

        assert_true(left->count > 0 && left->count == right->count && left->floor == right->floor);
        for (size_t row = 0; row < left->count; row++) {
            const struct topk_row *one = &left->rows[row], *other = &right->rows[row];
            struct row_figures figures = row_figures_of(one), again = row_figures_of(other);

            assert_memory_equal(&one->key, &other->key, sizeof(one->key));
            assert_memory_equal(&figures, &again, sizeof(figures));
            assert_true(one->weight == other->weight && one->parts.count == other->parts.count &&
                        topk_error(left, one) == topk_error(right, other));
        }
    }
    assert_int_equal(a->names.text_bytes, b->names.text_bytes);
    assert_memory_equal(a->names.texts, b->names.texts, a->names.text_bytes);
}

TEST(encoding_and_decoding_give_the_same_summary)
{
    for (uint64_t seed = 4, turn = 0; turn < SEEDS; turn++) {
        make_runs(&seed);

        struct summary sum = merge_somehow(&seed, ROW_LIMIT), decoded = {0};
        const struct summary *original = turn % 3 ? &sum : &runs[turn % RUNS];
        struct buffer bytes = {0};

        if (turn % 2)
            summary_seal(&sum);
        summary_encode(original, &bytes);
        assert_int_equal(summary_decode(&decoded, bytes.bytes, bytes.size, ~0U), 0);
        assert_same_counts(original, &decoded);
        assert_same_rankings(original, &decoded);
        summary_free(&decoded);

        assert_int_equal(summary_decode(&decoded, bytes.bytes, bytes.size - 1, ~0U), -EBADMSG);
        summary_free(&decoded);
        summary_free(&sum);
        buffer_free(&bytes);
    }
}

TEST(a_total_that_no_count_can_have_is_damage)
{
    static const double totals[] = {-1, 1e-314, 0.5, INFINITY, NAN};

    make_runs(&(uint64_t){4});
    for (size_t i = 0; i < ARRAY_LENGTH(totals); i++) {
        struct summary sum = merge_somehow(&(uint64_t){4}, ROW_LIMIT), decoded = {0};
        struct buffer bytes = {0};

        sum.samplers[0].rankings.total = totals[i];
        summary_encode(&sum, &bytes);
        assert_int_equal(summary_decode(&decoded, bytes.bytes, bytes.size, ~0U), -EBADMSG);
        summary_free(&decoded);
        summary_free(&sum);
        buffer_free(&bytes);
    }
}

static struct summary select_runs(struct selection selection)
{
    struct summary sum = {0};

    for (size_t run = 0; run < RUNS; run++)
        assert_int_equal(summary_merge_selected(&sum, &runs[run], &selection), 0);
    return sum;
}

TEST(a_selection_keeps_what_it_names_and_leaves_out_what_cannot_tell)
{
    struct selection by_node = SELECT_ALL, by_cgroup = SELECT_ALL, by_time = SELECT_ALL;
    uint64_t seed = 5;

    make_runs(&seed);
    by_node.cpu_node = 0;
    by_cgroup.cgroup = "/1";
    by_time.start_wall_ns = 110;
    by_time.end_wall_ns = 121;

    struct summary node = select_runs(by_node), cgroup = select_runs(by_cgroup),
                   time = select_runs(by_time);

    assert_true((double)row_of(&node, 0)[CELL_SAMPLES] == truth.samples[0]);
    assert_true(!row_of(&node, 1)[CELL_SAMPLES] && !node.group_count && !node.readings.count);

    assert_true(cgroup.group_count == 2 && !row_of(&cgroup, 0)[CELL_SAMPLES]);
    assert_true((double)group_of(&cgroup, "/1/2")->cells[GROUP_SAMPLES] == truth.group_samples[2]);
    assert_int_equal(cgroup.samplers->rankings.tables[RANK_GROUPS].count, 2);
    assert_true(cgroup.samplers->rankings.total == truth.total_cycles);

    assert_true(time.start_wall_ns == 110 && time.end_wall_ns == 130 && time.duration_ns == 20);
    summary_free(&node);
    summary_free(&cgroup);
    summary_free(&time);
}

TEST(the_same_address_on_two_hosts_is_two_cache_lines)
{
    uint64_t seed = 6;
    struct cache_lines lines;
    size_t same_address = 0;

    make_runs(&seed);

    struct summary sum = select_runs(SELECT_ALL);

    assert_true(cache_lines_of(&lines, &sum, &SELECT_ALL));
    for (size_t i = 0; i < lines.lines.rows->count; i++)
        same_address += lines.lines.rows->rows[i].key.line == GIB / CACHE_LINE_BYTES;
    assert_int_equal(same_address, HOSTS);
    cache_lines_free(&lines);
    summary_free(&sum);
}

TEST(rankings_in_events_give_way_to_those_in_cycles_in_either_order)
{
    const struct sampler_info untimed = {"ibs_op", .measures = BIT(MEASURES_MEMORY)};
    struct summary events = {0};
    uint64_t seed = 7;

    make_runs(&seed);
    rank(&events, &untimed, &(struct sample){.period = 5}, 0, 5);
    for (int is_first = 0; is_first <= 1; is_first++) {
        struct summary sum = {0};

        assert_int_equal(summary_merge(&sum, is_first ? &events : &runs[0]), 0);
        assert_int_equal(summary_merge(&sum, is_first ? &runs[0] : &events), 0);
        assert_true(sum.samplers->rankings.total == runs[0].samplers->rankings.total);
        summary_free(&sum);
    }
    summary_free(&events);
}

RUN_TESTS(CASE(counts_merge_exactly_in_any_order),
          CASE(a_host_that_cannot_measure_something_dilutes_no_share_of_it),
          CASE(detail_stays_within_its_bounds_in_any_order_and_hosts_stay_apart),
          CASE(encoding_and_decoding_give_the_same_summary),
          CASE(a_selection_keeps_what_it_names_and_leaves_out_what_cannot_tell),
          CASE(the_same_address_on_two_hosts_is_two_cache_lines),
          CASE(rankings_in_events_give_way_to_those_in_cycles_in_either_order))
