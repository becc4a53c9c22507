/* Attaches the configured samplers for a moment, exactly as the agent would. */
#pragma once

#include "agent/collect/collector_set.h"

struct trial {
    struct status status;
    struct topology *topology;
    /* What the samplers that would run need, on all of their CPUs. */
    struct collector_needs needs;
    size_t series, most_series; /* with no group, and with a full table of them */
    uint64_t op_samples;
    uint64_t op_running_ns;
    /* Memory samples seen, by whether their registers had a physical address. */
    uint64_t with_address;
    uint64_t without_address;
    char measured[STATUS_LIMIT][HEALTH_TEXT_SIZE]; /* for each entry of the status */
};

/* Returns 0 or a negative errno. The caller releases `topology` either way. */
int trial_run(struct trial *trial, const struct config *config, const struct platform *platform);
