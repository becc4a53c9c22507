/* Visits every series of a snapshot, family by family. */
#pragma once

#include "agent/render/metrics/family.h"

struct series {
    const struct family *family;
    bool is_first;                   /* of its family */
    const char *const *label_values; /* one for each of the family's labels */

    /* A histogram has the first. A number has the second, and the third too if it is whole. */
    const count_t *histogram;
    double number;
    const count_t *whole;
    int64_t created_wall_ns; /* 0 if it began with the agent */
};

struct walk {
    const struct metrics_input *input;
    void (*visit)(void *context, const struct series *series);
    void *context;
    const struct family *family;
    bool family_has_series;
    int64_t created_wall_ns; /* of the series that follow */
};

void walk_series(const struct metrics_input *input,
                 void (*visit)(void *context, const struct series *series), void *context);

/* For a family's `emit`. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__})
/* NaN means "not measured", and gives no series. */
void walk_number(struct walk *walk, const char *const *label_values, double number);
/* One cell, or a histogram's, by the family's type. */
void walk_cells(struct walk *walk, const char *const *label_values, const count_t *cells);
