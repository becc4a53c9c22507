#include "agent/analysis/statistics.h"

#include <math.h>
#include <stdlib.h>

/* With fewer, the error of a mean is itself too uncertain. */
#define LEAST_SAMPLES 30
#define NORMAL_FROM_DEGREES 200
#define Z_90_ONE_SIDED 1.282

void spread_add(struct spread *spread, double part, double whole)
{
    if (!(whole > 0))
        return;
    spread->parts += part;
    spread->wholes += whole;
    spread->part_squares += part * part;
    spread->products += part * whole;
    spread->whole_squares += whole * whole;
    spread->count++;
}

/* The finite series for whole degrees (Abramowitz and Stegun, 26.7.3 and 26.7.4). */
double student_tail(double t, double degrees)
{
    if (!(degrees < NORMAL_FROM_DEGREES))
        return erfc(fabs(t) / M_SQRT2);

    unsigned count = degrees < 1 ? 1 : (unsigned)degrees, is_odd = count % 2;
    double angle = atan(fabs(t) / sqrt(count)), term = is_odd ? cos(angle) : 1, sum = 0;

    for (unsigned power = is_odd; power + 2 <= count; power += 2) {
        sum += term;
        term *= cos(angle) * cos(angle) * (power + 1) / (power + 2);
    }
    return fmax(0, 1 - (is_odd ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum));
}

static double student_quantile(double tail, double degrees)
{
    double low = 0, high = 1e4;

    for (int step = 0; step < 32; step++)
        *(student_tail((low + high) / 2, degrees) > tail ? &low : &high) = (low + high) / 2;
    return high;
}

/* Of a difference. */
struct error {
    double size, degrees;
};

/*
 * A rare row has no sample, and so no variance, on a short side. Pooling the two mends that, and
 * taking the larger keeps it from hiding a row that only the short side has.
 */
static struct error sampling_error(const struct estimate *a, const struct estimate *b)
{
    double of_a = a->residual / (a->whole * a->whole), of_b = b->residual / (b->whole * b->whole);
    double pooled = (of_a * a->samples * a->samples + of_b * b->samples * b->samples) /
                    (a->samples * b->samples);

    return (struct error){sqrt(fmax(of_a + of_b, pooled)), fmin(a->samples, b->samples) - 1};
}

static double variance_of(const struct spread *spread)
{
    double ratio = spread->parts / spread->wholes;
    double residual =
        spread->part_squares - 2 * ratio * spread->products + ratio * ratio * spread->whole_squares;

    return fmax(0, residual) * spread->count / (spread->count - 1) /
           (spread->wholes * spread->wholes);
}

/* Welch's. Five calm minutes do not prove that work is calm, if the hour beside them was not. */
static struct error error_over_time(const struct spread *a, const struct spread *b)
{
    if (a->count < 2 || b->count < 2)
        return (struct error){0, INFINITY};
    if (a->wholes < b->wholes)
        return error_over_time(b, a);

    double of_a = variance_of(a), of_b = variance_of(b);
    double degrees =
        pow(of_a + of_b, 2) / (of_a * of_a / (a->count - 1) + of_b * of_b / (b->count - 1));
    double as_longer = of_a * (1 + a->wholes / b->wholes);

    if (a->wholes > 2 * b->wholes && as_longer > of_a + of_b)
        return (struct error){sqrt(as_longer), a->count - 1};
    return (struct error){sqrt(of_a + of_b), degrees};
}

static double ratio_in(const struct estimate *estimate, double part)
{
    return estimate->whole > 0 ? part / estimate->whole : NAN;
}

static double tail_beyond(double difference, struct error error)
{
    return error.size > 0 ? student_tail(difference / error.size, error.degrees) : difference <= 0;
}

static double width_of(struct error error, double level, double beyond)
{
    return error.size > 0 ? error.size * (student_quantile(level, error.degrees) + beyond) : 0;
}

static bool has_enough(const struct measured *before, const struct measured *after)
{
    return before->estimate.samples >= LEAST_SAMPLES && after->estimate.samples >= LEAST_SAMPLES;
}

struct change change_between(const struct measured *before, const struct measured *after)
{
    const struct estimate *a = &before->estimate, *b = &after->estimate;
    struct change change = {ratio_in(a, a->part), ratio_in(b, b->part), NAN, .p_value = 1};

    if (isnan(change.before) || isnan(change.after) || !has_enough(before, after))
        return change;

    const struct estimate *lower = change.before < change.after ? a : b;
    double missing = ratio_in(lower, lower->missing);
    double difference = fmax(0, fabs(change.after - change.before) - missing);
    struct error of_samples = sampling_error(a, b),
                 of_time = error_over_time(&before->spread, &after->spread);

    change.margin =
        missing + fmax(width_of(of_samples, SIGNIFICANCE, 0), width_of(of_time, SIGNIFICANCE, 0));
    change.p_value = fmax(tail_beyond(difference, of_samples), tail_beyond(difference, of_time));
    return change;
}

double change_visible_at(const struct measured *before, const struct measured *after, double level)
{
    if (!has_enough(before, after))
        return NAN;
    return fmax(
        width_of(sampling_error(&before->estimate, &after->estimate), level, Z_90_ONE_SIDED),
        width_of(error_over_time(&before->spread, &after->spread), level, Z_90_ONE_SIDED));
}

struct test {
    struct change *change;
    double weight;
};

static int by_weighted_p(const void *left, const void *right)
{
    const struct test *a = left, *b = right;
    double of_a = a->change->p_value / a->weight, of_b = b->change->p_value / b->weight;

    return (of_a > of_b) - (of_a < of_b);
}

bool changes_judge(struct change **changes, size_t count, size_t leading)
{
    struct test *tests = calloc(count + 1, sizeof(*tests));
    double left = 0;

    if (!tests)
        return false;
    for (size_t i = 0; i < count; i++) {
        tests[i] =
            (struct test){changes[i], 1.0 / (double)(i < leading ? leading : count - leading)};
        left += tests[i].weight;
    }
    qsort(tests, count, sizeof(*tests), by_weighted_p);
    for (size_t i = 0;
         i < count && tests[i].change->p_value <= SIGNIFICANCE * tests[i].weight / left; i++) {
        tests[i].change->is_changed = true;
        left = fmax(left - tests[i].weight, tests[i].weight / 2);
    }
    free(tests);
    return true;
}
