#include "tests/unit/test.h"

#include "agent/analysis/ranking.h"
#include "agent/store/minutes.h"

#define KEYS 3000

static const struct sampler_info info = {"test", .measures = BIT(MEASURES_LATENCY)};

static struct rank_time at_minute(int64_t minute)
{
    return (struct rank_time){minute * NS_PER_MINUTE, minute * NS_PER_MINUTE};
}

static void add(struct minutes *minutes, int minute, int32_t pid, struct topk_part part)
{
    char process[16];

    snprintf(process, sizeof(process), "p%d", pid);
    minutes_add(minutes, at_minute(minute), &info,
                &(struct ranked_samples){
                    part, {"/", "host", process, "symbol", "object"}, &(struct sample){.pid = pid}},
                BIT(RANK_CACHE_LINES) - 1);
}

/* A few processes are heavy, and which ones shifts with time. */
static void add_minutes(struct minutes *minutes, int count, uint64_t seed, double *truth)
{
    for (int minute = 0; minute < count; minute++) {
        for (int i = 0; i < 3000; i++) {
            uint64_t rank = random_below(&seed, 2) ? random_below(&seed, 4) : random_next(&seed);
            int32_t pid = (int32_t)((rank + minute / 3) % KEYS);
            double weight = 10.0 * (double)(1 + random_below(&seed, 500));

            truth[pid] += weight;
            add(minutes, minute, pid, (struct topk_part){.samples = 1, 10, weight});
        }
        minutes_tidy(minutes, at_minute(minute + 1));
    }
}

static struct ranking processes_of(struct minutes *minutes)
{
    struct summary sum = {0};
    struct ranking ranking;

    assert_true(minutes_sum(minutes, &SELECT_ALL, &sum));
    assert_true(ranking_of(&ranking, &sum, &SELECT_ALL, RANK_PROCESSES));
    summary_free(&sum);
    return ranking;
}

TEST(every_true_weight_lies_within_its_rows_bound_or_under_the_floor)
{
    for (uint64_t seed = 1; seed <= 5; seed++) {
        struct minutes *minutes = minutes_new(100 * NS_PER_MINUTE, 60000, 64);
        double truth[KEYS] = {0};

        add_minutes(minutes, 9, seed, truth);

        struct ranking ranking = processes_of(minutes);
        const struct topk *rows = ranking.rows;

        assert_true(ranking.start_wall_ns == 0 && rows->floor > 0);
        assert_true(topk_error(rows, rows->rows) < rows->rows[0].weight / 10);
        for (const struct topk_row *row = rows->rows; row < rows->rows + rows->count; row++) {
            assert_int_equal(strtol(ranking_name(&ranking, row, KEY_PROCESS) + 1, NULL, 10),
                             row->key.pid);
            assert_true(row->weight <= truth[row->key.pid]);
            assert_true(row->weight + topk_error(rows, row) >= truth[row->key.pid]);
            truth[row->key.pid] = 0;
        }
        for (size_t pid = 0; pid < KEYS; pid++)
            assert_true(truth[pid] <= rows->floor);
        ranking_free(&ranking);
        minutes_free(minutes);
    }
}

TEST(minutes_are_kept_to_their_retention_and_their_size)
{
    struct minutes *brief = minutes_new(3 * NS_PER_MINUTE, SIZE_MAX / 4, 64),
                   *small = minutes_new(100 * NS_PER_MINUTE, 20000, 64);
    double truth[KEYS] = {0};
    int64_t oldest_ns;

    add_minutes(brief, 10, 1, truth);
    add_minutes(small, 20, 1, truth);
    assert_true(minutes_oldest(brief, &oldest_ns) && oldest_ns == 6 * NS_PER_MINUTE);

    /* With eight rows in each table, a minute takes about 4 kB. */
    struct ranking ranking = processes_of(small);

    assert_in_range(ranking.start_wall_ns / NS_PER_MINUTE, 14, 17);
    assert_true(ranking.end_wall_ns == 20 * NS_PER_MINUTE);
    ranking_free(&ranking);
    minutes_free(brief);
    minutes_free(small);
}

TEST(a_rows_samples_do_not_wrap_at_32_bits)
{
    struct minutes *minutes = minutes_new(100 * NS_PER_MINUTE, 60000, 64);

    for (int minute = 0; minute < 3; minute++)
        add(minutes, minute, 1, (struct topk_part){.samples = UINT32_MAX, 1, 1});

    struct ranking ranking = processes_of(minutes);

    assert_int_equal(row_figures_of(ranking.rows->rows).samples, 3 * (uint64_t)UINT32_MAX);
    ranking_free(&ranking);
    minutes_free(minutes);
}

TEST(rows_keep_their_names_when_the_open_minute_sheds_those_of_others)
{
    struct minutes *minutes = minutes_new(NS_PER_MINUTE, 60000, 64);

    for (int32_t pid = 0; pid < 100000; pid++) {
        add(minutes, 0, pid, (struct topk_part){.samples = 1, 1, 1});
        add(minutes, 0, 77777, (struct topk_part){.samples = 1, 1, 1});
        minutes_tidy(minutes, at_minute(0));
    }

    struct ranking ranking = processes_of(minutes);

    assert_string_equal(ranking_name(&ranking, ranking.rows->rows, KEY_PROCESS), "p77777");
    assert_true(ranking.rows->rows[0].weight == 100001);
    ranking_free(&ranking);
    minutes_free(minutes);
}

RUN_TESTS(CASE(every_true_weight_lies_within_its_rows_bound_or_under_the_floor),
          CASE(minutes_are_kept_to_their_retention_and_their_size),
          CASE(a_rows_samples_do_not_wrap_at_32_bits),
          CASE(rows_keep_their_names_when_the_open_minute_sheds_those_of_others))
