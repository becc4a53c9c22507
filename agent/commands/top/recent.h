/* The last windows of one agent's stream, and what they add up to. Not thread-safe. */
#pragma once

#include "agent/base/arena.h"
#include "agent/model/summary.h"
#include "ibs/v1/telemetry.pb-c.h"

#define RECENT_WINDOWS 30
#define RECENT_MAX_NODES 64

struct kept_window {
    struct arena arena;
    const Ibs__V1__Window *message; /* NULL if there is none */
};

/* A zeroed one is empty. */
struct recent {
    struct summary host;                        /* without a count */
    struct kept_window windows[RECENT_WINDOWS]; /* the newest first */

    /* As of the last recent_refresh(). */
    bool is_stale;
    struct summary sum;                    /* of the last five seconds */
    const struct sampler_summary *sampler; /* its main one, or NULL */
    /* That one's mean DRAM latency in each window: of all nodes, and then by node index. */
    double latency_cycles[RECENT_WINDOWS][RECENT_MAX_NODES + 1];
    size_t window_count;
};

void recent_take(struct recent *recent, const uint8_t *frame, size_t size);
/* Adds up anew if a window has come. */
void recent_refresh(struct recent *recent);
void recent_free(struct recent *recent);

/* The nodes that the host has described, whose indexes run from 1. */
size_t recent_node_count(const struct recent *recent);
