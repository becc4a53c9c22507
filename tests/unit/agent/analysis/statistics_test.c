#include "agent/analysis/statistics.h"

#include <math.h>

#include "tests/unit/test.h"

/* From the published tables of Student's t. */
TEST(tails_are_those_of_the_tables)
{
    static const double table[][3] = {{12.706, 1, 0.05},   {4.303, 2, 0.05},  {5.841, 3, 0.01},
                                      {2.776, 4, 0.05},    {5.041, 8, 0.001}, {2.201, 11, 0.05},
                                      {3.373, 120, 0.001}, {1.960, 1e9, 0.05}};

    for (size_t i = 0; i < sizeof(table) / sizeof(table[0]); i++)
        assert_true(fabs(student_tail(table[i][0], table[i][1]) / table[i][2] - 1) < 0.005);
}

static unsigned judged(const double *p_values, size_t count, size_t leading)
{
    struct change changes[8] = {0}, *pointers[8];
    unsigned bits = 0;

    for (size_t i = 0; i < count; i++) {
        changes[i].p_value = p_values[i];
        pointers[i] = &changes[i];
    }
    assert_true(changes_judge(pointers, count, leading));
    for (size_t i = 0; i < count; i++)
        bits |= (unsigned)changes[i].is_changed << i;
    return bits;
}

TEST(holm_steps_down_and_stops_at_the_first_that_fails)
{
    assert_int_equal(judged((double[]){0.01, 0.04, 0.03, 0.005}, 4, 4), 0x9);
    assert_int_equal(judged((double[]){0.012, 0.016, 0.024, 0.049}, 4, 4), 0xf);
    assert_int_equal(judged((double[]){0.013, 0.013, 0.013, 0.013}, 4, 4), 0);
    /* The one leading test has half of the chance, and the other five a tenth each. */
    assert_int_equal(judged((double[]){0.02, 0.011, 1, 1, 1, 1}, 6, 1), 0x1);
}

/* So many samples of weight 1 among so many. */
static struct measured rare(double hits, double samples)
{
    return (struct measured){
        .estimate = {hits, samples, samples, .residual = hits - hits * hits / samples}};
}

static double p_between(struct measured before, struct measured after)
{
    return change_between(&before, &after).p_value;
}

TEST(a_rare_row_proves_nothing_between_sides_of_unequal_length)
{
    /* The exact chances are 0.38 and 0.0005. */
    assert_true(p_between(rare(12, 120000), rare(0, 10000)) > 0.3);
    assert_true(p_between(rare(0, 120000), rare(3, 10000)) > 0.0005);
    assert_true(p_between(rare(120, 120000), rare(60, 10000)) < 1e-6);
}

TEST(what_a_full_table_dropped_is_no_change)
{
    struct measured dropped = rare(0, 10000);

    assert_true(p_between(dropped, rare(50, 10000)) < 1e-6);
    dropped.estimate.missing = 45;
    assert_true(p_between(dropped, rare(50, 10000)) > 0.3);
}

RUN_TESTS(CASE(tails_are_those_of_the_tables),
          CASE(holm_steps_down_and_stops_at_the_first_that_fails),
          CASE(a_rare_row_proves_nothing_between_sides_of_unequal_length),
          CASE(what_a_full_table_dropped_is_no_change))
