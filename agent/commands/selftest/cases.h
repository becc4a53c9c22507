/* The workloads of the self-test, what must be true of each, and the verdict. */
#pragma once

#include "agent/model/histogram.h"
#include "collectors/api/sample.h"
#include "collectors/host/topology.h"

/* Fewer loads than this prove nothing. */
#define CASE_LEAST_LOADS 50

struct test_case {
    char name[16];
    size_t bytes;
    uint16_t node;       /* an index: where its memory is */
    uint32_t sources;    /* where its loads must be served */
    double least_share;  /* of its loads */
    const char *skipped; /* why it cannot run, or NULL */

    /* What was seen. */
    double clock_cycles; /* for each load */
    uint64_t loads, by_source[SOURCE_COUNT];
    uint64_t from_memory, on_node;
    count_t latency[HISTOGRAM_CELLS];
};

/* Fills in at most `node_count` + 2 cases, for a CPU of node `home`, and returns how many. */
size_t cases_plan(struct test_case *cases, const struct topology *topology, uint16_t home,
                  uint64_t cache_bytes, bool sees_fast_loads);

void case_take(struct test_case *test, const struct topology *topology,
               const struct sample *samples, size_t count);

bool case_is_in_memory(const struct test_case *test);
enum memory_source case_commonest_source(const struct test_case *test);
double case_source_share(const struct test_case *test);
/* These two are NaN where they do not apply. */
double case_node_share(const struct test_case *test);
double case_sampled_cycles(const struct test_case *test);

/* What disagrees, or NULL. */
const char *case_fault(const struct test_case *test);
