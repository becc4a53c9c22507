/* What a rule is. docs/explain.md describes each, and docs/contributing.md how to add one. */
#pragma once

#include "agent/analysis/findings/examination.h"
#include "agent/base/json.h"

enum outcome {
    OUTCOME_NOTHING,
    OUTCOME_FOUND,
    OUTCOME_SET_ASIDE, /* the cost is real, but no advice would be right */
};

/* It starts with the workload's cost, no text, and empty JSON. */
struct finding {
    struct saving saving;
    struct cost cost;      /* of which the saving is a share */
    struct buffer summary; /* or why it was set aside */
    struct claim claim; /* it starts as the workload's, and replaces that if something is found */
    json_t *evidence, *fixes;
    json_t *victims;         /* may be NULL */
    bool concerns_selection; /* it starts as the workload's `is_selected` */
};

struct rule {
    const char *kind;
    const char *subject; /* what it looks for, in words */
    /* Why it cannot be checked here, or NULL. May itself be NULL. */
    const char *(*obstacle)(const struct examination *examination);
    enum outcome (*judge)(const struct examination *examination, const struct workload *workload,
                          struct finding *finding);
};

extern const struct rule misplaced_rule, false_sharing_rule, true_sharing_rule, cache_spread_rule,
    tlb_pressure_rule, slow_tier_rule, noisy_neighbour_rule;

/* For the rules. */

/* As the firmware counts distances. */
#define LOCAL_DISTANCE 10

/* Whether it is certain, and also large beside the workload's ops. */
bool saving_matters(const struct saving *saving, const struct workload *workload);
void finding_note(struct finding *finding, const char *key, double value);
/* Appends a sentence to the summary. */
__attribute__((format(printf, 2, 3))) void finding_say(struct finding *finding, const char *format,
                                                       ...);
#define SET_ASIDE(finding, ...) (finding_say(finding, __VA_ARGS__), OUTCOME_SET_ASIDE)

/*
 * What the workload's loads would take from that node's own DRAM. They take `remote` cycles now, at
 * a `distance` as from node_distance().
 */
struct latency local_latency(const struct examination *examination, const struct workload *workload,
                             uint16_t node, double remote, unsigned distance);
unsigned node_distance(const struct examination *examination, uint16_t from, uint16_t to);
/* The node from whose CPUs most of its loads come. */
uint16_t busiest_node(const struct examination *examination, const struct workload *workload);
/* What it has on all nodes but `except`, or for ANY_NODE on all. Its node is not set. */
struct resident resident_beside(const struct group_placement *facts, int32_t except);
/* All groups' claims on that node. */
struct claim claims_on(const struct examination *examination, uint16_t node);
