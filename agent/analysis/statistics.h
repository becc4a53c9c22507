/* Whether two estimates differ by more than chance. docs/explain.md gives the method. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SIGNIFICANCE 0.05
#define Z_95 1.96

/* A ratio of two sums over samples, such as cycles over ops. */
struct estimate {
    double part, whole;
    double samples;  /* in the whole */
    double residual; /* the sum of (part - ratio * whole)^2 over those */
    double missing;  /* the most that the part may lack, because a table was full */
};

/* The same two sums in each slice of time. */
struct spread {
    double parts, wholes, part_squares, products, whole_squares;
    unsigned count;
};

void spread_add(struct spread *spread, double part, double whole);

struct measured {
    struct estimate estimate;
    struct spread spread; /* it counts if both sides have one */
};

/* Each is NaN where it is not known. */
struct change {
    double before, after;
    double margin;  /* of their difference: half of a 95% interval */
    double p_value; /* 1 if there are too few samples to tell */
    bool is_changed;
};

struct change change_between(const struct measured *before, const struct measured *after);
/* The difference that a test at this level finds nine times in ten. */
double change_visible_at(const struct measured *before, const struct measured *after, double level);

/*
 * Sets `is_changed` so that chance sets any one time in twenty (Holm). The first `leading` have
 * half of that between them, however many follow. False if there is no memory.
 */
bool changes_judge(struct change **changes, size_t count, size_t leading);

/* The chance that Student's t lies that far from 0, on either side. */
double student_tail(double t, double degrees);
