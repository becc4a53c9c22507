#include "tests/unit/test.h"

#include "agent/analysis/ranking.h"
#include "agent/store/minutes.h"

#define KEYS 3000

static const struct sampler_info info = {"test", .measures = BIT(MEASURES_LATENCY)};

#define FIRST_NS (1000 * NS_PER_HOUR)

static struct rank_time at_minute(int64_t minute)
{
    return (struct rank_time){FIRST_NS + minute * NS_PER_MINUTE, minute * NS_PER_MINUTE};
}

static struct minutes *minutes_within(int64_t retention_minutes, size_t bytes)
{
    static const struct host_info host = {true, "host"};
    struct minutes *minutes = minutes_new(&host, 64, true);

    minutes_set_limits(minutes, (struct minutes_limits){retention_minutes * NS_PER_MINUTE, bytes});
    return minutes;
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
    struct history *history = history_new();
    struct ranking ranking;

    assert_int_equal(minutes_lend(minutes, history, ~0U), 0);
    assert_int_equal(history_sum(history, &SELECT_ALL, &sum, NULL), 0);
    history_free(history);
    assert_true(ranking_of(&ranking, &sum, &SELECT_ALL, RANK_PROCESSES));
    summary_free(&sum);
    return ranking;
}

TEST(every_true_weight_lies_within_its_rows_bound_or_under_the_floor)
{
    for (uint64_t seed = 1; seed <= 5; seed++) {
        struct minutes *minutes = minutes_within(100, 60000);
        double truth[KEYS] = {0};

        add_minutes(minutes, 9, seed, truth);

        struct ranking ranking = processes_of(minutes);
        const struct topk *rows = ranking.rows;

        assert_true(ranking.start_wall_ns == FIRST_NS && rows->floor > 0);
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
    struct minutes *brief = minutes_within(3, SIZE_MAX / 4), *small = minutes_within(100, 1);
    double truth[KEYS] = {0};

    add_minutes(brief, 10, 1, truth);
    add_minutes(small, 20, 1, truth);

    struct ranking ranking = processes_of(brief);

    assert_true(ranking.start_wall_ns == at_minute(7).wall_ns);
    ranking_free(&ranking);
    ranking = processes_of(small);
    assert_true(ranking.start_wall_ns == at_minute(19).wall_ns);
    ranking_free(&ranking);
    minutes_free(brief);
    minutes_free(small);
}

TEST(a_rows_samples_do_not_wrap_at_32_bits)
{
    struct minutes *minutes = minutes_within(100, 60000);

    for (int minute = 0; minute < 3; minute++)
        add(minutes, minute, 1, (struct topk_part){.samples = UINT32_MAX, 1, 1});

    struct ranking ranking = processes_of(minutes);

    assert_int_equal(row_figures_of(ranking.rows->rows).samples, 3 * (uint64_t)UINT32_MAX);
    ranking_free(&ranking);
    minutes_free(minutes);
}

TEST(rows_keep_their_names_when_the_open_minute_sheds_those_of_others)
{
    struct minutes *minutes = minutes_within(1, 60000);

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
