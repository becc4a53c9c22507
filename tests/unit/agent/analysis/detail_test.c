#include "tests/unit/test.h"

#include "agent/analysis/profile.h"
#include "agent/analysis/sharing.h"
#include "tests/unit/support.h"

static const struct sampler_info info = {"ibs_op",
                                         .measures = BIT(MEASURES_LATENCY) | BIT(MEASURES_HITM)};

static void add(struct summary *summary, const struct sample *sample, const char *symbol,
                const char *source)
{
    const struct ranked_samples ranked = {
        {.hitm = HITM_YES, .samples = 1, 1, 1},
        {"/", "host", "db", symbol, "/db", NULL, source, NULL, "data"},
        .sample = sample};
    struct sampler_summary *sampler;

    assert_int_equal(summary_add_sampler(summary, &info, &sampler), 0);
    rankings_add(&sampler->rankings, &summary->names, &ranked,
                 BIT(RANK_GROUPS) | BIT(RANK_CACHE_LINES));
    rankings_add(&sampler->rankings, &summary->names, &ranked, RANK_NAMED_TABLES);
}

struct accesses {
    int32_t thread;
    uint64_t offset;
    enum memory_op op;
    int count;
};

static enum sharing verdict(const struct accesses *list)
{
    struct summary summary = {0};
    struct cache_lines lines;

    for (; list->count; list++)
        for (int i = 0; i < list->count; i++)
            add(&summary,
                &(struct sample){.physical_address = 4096 + list->offset,
                                 .pid = 1,
                                 list->thread,
                                 .op = list->op},
                "f", NULL);
    assert_true(cache_lines_of(&lines, &summary, &SELECT_ALL));

    enum sharing sharing = sharing_of(&lines, lines.lines.rows->rows);

    cache_lines_free(&lines);
    summary_free(&summary);
    return sharing;
}

#define VERDICT(...) verdict((const struct accesses[]){__VA_ARGS__, {0}})

TEST(a_line_is_judged_by_which_threads_want_which_bytes)
{
    assert_int_equal(VERDICT({1, 0, OP_STORE, 50}, {2, 8, OP_STORE, 50}), SHARING_FALSE);
    /* Another thread looks at both counters now and then. */
    assert_int_equal(VERDICT({1, 0, OP_STORE, 99}, {2, 8, OP_STORE, 99}, {3, 0, OP_LOAD, 2}),
                     SHARING_FALSE);
    /* A setting that all read, beside one thread's counter. */
    assert_int_equal(VERDICT({1, 0, OP_STORE, 9}, {2, 8, OP_LOAD, 50}, {3, 8, OP_LOAD, 50}),
                     SHARING_FALSE);
    assert_int_equal(VERDICT({1, 0, OP_STORE, 50}, {2, 0, OP_STORE, 50}), SHARING_TRUE);
    assert_int_equal(VERDICT({1, 0, OP_STORE, 1}, {2, 0, OP_LOAD, 99}), SHARING_TRUE);
    /* A stray access to the bytes beside a shared counter. */
    assert_int_equal(VERDICT({1, 0, OP_STORE, 50}, {2, 0, OP_STORE, 50}, {3, 8, OP_LOAD, 2}),
                     SHARING_TRUE);
    /* A lock and what it guards, or two slots whose owners have changed. */
    assert_int_equal(
        VERDICT({1, 0, OP_STORE, 9}, {2, 0, OP_STORE, 9}, {1, 8, OP_STORE, 9}, {2, 8, OP_STORE, 9}),
        SHARING_MIXED);
    assert_int_equal(VERDICT({1, 0, OP_STORE, 9}, {2, 0, OP_STORE, 9}, {3, 8, OP_LOAD, 9}),
                     SHARING_MIXED);
    assert_int_equal(VERDICT({1, 0, OP_LOAD, 50}, {2, 8, OP_LOAD, 50}), SHARING_UNKNOWN);
    assert_int_equal(VERDICT({1, 0, OP_STORE, 50}, {1, 8, OP_STORE, 50}), SHARING_UNKNOWN);
}

static void add_up(void *sum, const struct topk_row *row, struct row_figures figures)
{
    (void)row;
    *(double *)sum += figures.weight;
}

TEST(a_profile_holds_all_that_the_ranking_of_functions_does_and_nothing_twice)
{
    struct summary summary = {.row_limit = 64};
    struct ranking ranking;
    uint64_t seed = 1;
    double sum = 0;

    for (int i = 0; i < 5000; i++) {
        char symbol[16], source[32];

        sprintf(symbol, "f%d", (int)random_below(&seed, 60));
        sprintf(source, "\tdb.c\t%d\n", (int)random_below(&seed, 20));
        add(&summary, &(struct sample){.pid = i}, symbol, source);
    }
    assert_true(ranking_of_tables(&ranking, &summary, &SELECT_ALL, profile_tables(&SELECT_ALL)));
    assert_true(ranking.sampler->rankings.tables[RANK_SOURCE_LINES].floor > 0);
    assert_true(profile_walk(&ranking, &SELECT_ALL, add_up, &sum));
    assert_int_equal((int)sum, 5000);
    ranking_free(&ranking);
    summary_free(&summary);
}

RUN_TESTS(CASE(a_line_is_judged_by_which_threads_want_which_bytes),
          CASE(a_profile_holds_all_that_the_ranking_of_functions_does_and_nothing_twice))
