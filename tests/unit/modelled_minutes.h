/* The minutes of a modelled host, made by the agent's own code. */
#pragma once

#include "agent/store/minutes.h"

#define MODELLED_PERIOD 10000000

/*
 * Pod n is prod/db-n, and runs one of 20 programs. Its hottest function is hot_function_0. Every
 * second pod keeps to one node, and the others run on all.
 */
struct modelled_host {
    unsigned nodes, pods;
    unsigned loads; /* sampled in each minute, and timed. Each pod has at least one */
    bool has_detail;
    uint64_t seed;
    const char *name; /* NULL for db-7 */

    struct host_info info;
    struct topology *topology;
    struct group_name **groups;
    struct minutes *minutes;
};

/* Set the first six in a zeroed one. */
void modelled_host_start(struct modelled_host *host);
/* Replaces `frames` with those of the minute that starts then. Gives its load cycles. */
double modelled_host_minute(struct modelled_host *host, int64_t start_wall_ns,
                            struct buffer *frames);
void modelled_host_stop(struct modelled_host *host);
