/* Samples and notes on their way from collection to attribution. Adding allocates nothing. */
#pragma once

#include "collectors/api/sample.h"
#include "collectors/api/sideband.h"

#define SPOOL_NOTE_BYTES ((size_t)1024 * 1024)

#define SPOOL_RECENT_BITS 10

/* What the samples of one entry have in common, without detail. */
struct spool_key {
    uint64_t cgroup_id;
    int16_t cpu_node, mem_node; /* ids; the second only for loads from memory */
    uint16_t sampler;           /* an index in the ledger */
    uint8_t source;
    bool hitm;
};

struct spooled {
    struct spool_key key;
    double ops, weight;
    uint64_t samples;
};

/* A zeroed one takes nothing. */
struct spool {
    struct spooled *entries;
    struct sample *samples; /* with detail, the one sample of each entry */
    size_t count, capacity;
    size_t refused;
    bool has_detail; /* so it takes stores, which weigh nothing but show who shares a line */
    char *notes;
    size_t note_bytes;
    uint32_t *recent; /* by hash, an entry that may have that key */
};

/* It must be empty. False, with what it had, if there is no memory. */
bool spool_reserve(struct spool *spool, size_t capacity);
void spool_clear(struct spool *spool);
void spool_free(struct spool *spool);

/* False if there is no room for it until the spool is emptied. */
bool spool_add_note(struct spool *spool, const struct note *note);
/* Gives the note at `*at`, which starts at 0, and moves on. False at the end. */
bool spool_next_note(const struct spool *spool, size_t *at, struct note *note);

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

static inline uint64_t spool_key_rest(const struct spool_key *key)
{
    return (uint64_t)(uint16_t)key->cpu_node | (uint64_t)(uint16_t)key->mem_node << 16 |
           (uint64_t)key->sampler << 32 | (uint64_t)key->source << 48 | (uint64_t)key->hitm << 56;
}

/* Without detail, it joins a recent entry of the same key. False if there is no room. */
static inline bool spool_add(struct spool *spool, const struct spool_key *key,
                             const struct sample *sample, double weight)
{
    uint64_t rest = spool_key_rest(key);
    uint32_t *recent =
        &spool->recent[((key->cgroup_id * HASH_MULTIPLIER) ^ rest) * HASH_MULTIPLIER >>
                       (64 - SPOOL_RECENT_BITS)];

    if (spool->has_detail || *recent >= spool->count ||
        spool->entries[*recent].key.cgroup_id != key->cgroup_id ||
        spool_key_rest(&spool->entries[*recent].key) != rest) {
        if (spool->count == spool->capacity) {
            spool->refused++;
            return false;
        }
        if (spool->has_detail)
            spool->samples[spool->count] = *sample;
        *recent = (uint32_t)spool->count++;
        spool->entries[*recent] = (struct spooled){.key = *key};
    }

    struct spooled *entry = &spool->entries[*recent];

    entry->samples++;
    entry->ops += (double)sample->period;
    entry->weight += weight;
    return true;
}
