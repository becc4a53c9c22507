/* The last windows of one agent's stream, and what they add up to. Not thread-safe. */
#pragma once

#include "agent/base/arena.h"
#include "collectors/api/sample.h"
#include "ibs/v1/telemetry.pb-c.h"

#define RECENT_WINDOWS 60
#define RECENT_MAX_NODES 64

struct kept_message {
    struct arena arena;
    const Ibs__V1__StreamMessage *message; /* NULL if there is none */
};

struct recent {
    struct kept_message host;
    struct kept_message windows[RECENT_WINDOWS]; /* the newest first */
};

struct node_sums {
    double samples, lost, kernel, events, hitm, hertz;
    double loads[SOURCE_COUNT], timed[SOURCE_COUNT], cycles[SOURCE_COUNT];
    double from_node[RECENT_MAX_NODES + 1]; /* by index in the host's nodes; the last is unknown */
};

struct recent_sums {
    const char *sampler; /* NULL if there is none */
    bool has_memory, has_hitm;
    double seconds, counted_seconds; /* the second is for bytes */
    struct node_sums all, nodes[RECENT_MAX_NODES];
    double dram_bytes, link_bytes; /* NaN if they are not measured */
};

void recent_take(struct recent *recent, const uint8_t *frame, size_t size);
void recent_free(struct recent *recent);

/* NULL until they have come. */
const Ibs__V1__Host *recent_host(const struct recent *recent);
const Ibs__V1__Window *recent_window(const struct recent *recent, size_t age);

/* Of the sampler that tells most, over windows from the one of that age, for at least `span_ns`. */
void recent_sum(struct recent_sums *sums, const struct recent *recent, size_t age,
                uint64_t span_ns);
