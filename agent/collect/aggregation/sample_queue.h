/* Samples and sideband records on their way from collection to attribution. Adding allocates
 * nothing. */
#pragma once

#include <string.h>

#include "collectors/api/sample.h"
#include "collectors/api/sideband.h"

#define SAMPLE_QUEUE_CHAIN_WORDS 32 /* for each sample, on average */

#define SAMPLE_QUEUE_RECENT_BITS 10

/* What the samples of one entry have in common. */
struct sample_queue_key {
    uint64_t cgroup_id;
    int16_t cpu_node, mem_node; /* ids; the second only for loads from memory */
    uint16_t sampler;           /* an index in the aggregator */
    uint8_t source;
    bool hitm;
};

struct queued_samples {
    struct sample_queue_key key;
    double ops, weight, squares;
    uint64_t samples;
};

/* For the detail. It stands for `thinning` samples. */
struct queued_detail {
    struct sample_queue_key key;
    uint64_t thinning;
    struct sample sample;
};

/* A zeroed one takes nothing. */
struct sample_queue {
    struct queued_samples *entries; /* every sample with a weight, for its group */
    size_t count, capacity;
    size_t refused;

    struct queued_detail *details;
    size_t detail_count, detail_capacity;
    size_t offered;    /* for the detail */
    uint64_t thinning; /* it keeps one in so many of those; 0 for all, however full it is */
    uint64_t to_skip;
    size_t thins_more_at; /* a `detail_count` */

    bool has_detail; /* so it takes stores, which weigh nothing but show who shares a line */
    bool has_stacks;
    uint64_t *chains; /* those of the samples */
    size_t chain_words;
    char *sideband;
    size_t sideband_bytes;
    uint32_t *recent; /* by hash, an entry that may have that key */
};

/* It must be empty. False, with what it had, if there is no memory. */
bool sample_queue_reserve(struct sample_queue *queue, size_t capacity);
/* For an empty one whose capacity has been reserved. It thins more by itself as it fills up. */
void sample_queue_thin(struct sample_queue *queue, uint64_t one_in);
void sample_queue_clear(struct sample_queue *queue);
void sample_queue_free(struct sample_queue *queue);

/* False if there is no room for it until the sample queue is emptied. */
bool sample_queue_add_sideband(struct sample_queue *queue, const struct sideband *sideband);
/* Gives the sideband record at `*at`, which starts at 0, and moves on. False at the end. */
bool sample_queue_next_sideband(const struct sample_queue *queue, size_t *at,
                                struct sideband *sideband);

/* A sample with a call chain comes alone. */
static inline bool sample_queue_has_room(const struct sample_queue *queue, size_t count)
{
    return queue->count + count <= queue->capacity &&
           (!queue->has_detail || queue->detail_count + count <= queue->detail_capacity) &&
           (!queue->has_stacks || queue->chain_words + CALL_CHAIN_MAX_WORDS <=
                                      queue->detail_capacity * SAMPLE_QUEUE_CHAIN_WORDS);
}

/* Whether the next sample that is offered for the detail is to be kept. */
static inline bool sample_queue_wants_detail(struct sample_queue *queue)
{
    queue->offered++;
    if (queue->to_skip) {
        queue->to_skip--;
        return false;
    }
    queue->to_skip = queue->thinning ? queue->thinning - 1 : 0;
    return true;
}

/* There must be room. */
void sample_queue_add_detail(struct sample_queue *queue, const struct sample_queue_key *key,
                             const struct sample *sample);

static inline bool sample_has_weight(const struct sample *sample, const struct sampler_info *info)
{
    bool has_cycles = (sample->op == OP_LOAD) & sample->has_latency & (sample->latency_cycles > 0);

    return (sample->period > 0) & (has_cycles | !(info->measures & BIT(MEASURES_LATENCY)));
}

/* What a sample weighs in a ranking: its load cycles or, if its sampler has none, its period. */
static inline double sample_weight(const struct sample *sample, const struct sampler_info *info)
{
    if (!(info->measures & BIT(MEASURES_LATENCY)))
        return (double)sample->period;
    return sample_has_weight(sample, info) ? (double)sample->period * sample->latency_cycles : 0;
}

static inline uint64_t sample_queue_key_rest(const struct sample_queue_key *key)
{
    return (uint64_t)(uint16_t)key->cpu_node | (uint64_t)(uint16_t)key->mem_node << 16 |
           (uint64_t)key->sampler << 32 | (uint64_t)key->source << 48 | (uint64_t)key->hitm << 56;
}

/* It joins a recent entry of the same key. There must be room. */
static inline void sample_queue_add(struct sample_queue *queue, const struct sample_queue_key *key,
                                    const struct sample *sample, double weight)
{
    uint64_t rest = sample_queue_key_rest(key);
    uint32_t *recent =
        &queue->recent[((key->cgroup_id * HASH_MULTIPLIER) ^ rest) * HASH_MULTIPLIER >>
                       (64 - SAMPLE_QUEUE_RECENT_BITS)];

    if (*recent >= queue->count || queue->entries[*recent].key.cgroup_id != key->cgroup_id ||
        sample_queue_key_rest(&queue->entries[*recent].key) != rest) {
        *recent = (uint32_t)queue->count++;
        queue->entries[*recent] = (struct queued_samples){.key = *key};
    }

    struct queued_samples *entry = &queue->entries[*recent];

    entry->samples++;
    entry->ops += (double)sample->period;
    entry->weight += weight;
    entry->squares += weight * weight;
}
