/* Work whose answer is known: a chain of dependent loads, or of dependent additions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct work {
    void *memory; /* NULL for additions, which take a cycle each */
    size_t bytes;
    void **at;
};

/* Links the lines of new memory on that node in a random cycle. Returns 0 or a negative errno. */
int work_make_chase(struct work *work, size_t bytes, int32_t node);
void work_free(struct work *work);

/* Takes about that many steps. Returns the nanoseconds for each. */
double work_run(struct work *work, uint64_t steps);
/* The median of many short runs, which no interruption sways. */
double work_time_step(struct work *work);

double median_of(double *values, size_t count);
