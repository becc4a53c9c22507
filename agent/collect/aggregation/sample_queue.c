#include "agent/collect/aggregation/sample_queue.h"

#include <stdlib.h>
#include <string.h>

#define CGROUP_RECORD_BYTES ((size_t)1024 * 1024)
/* A build starts a thousand processes a second, each with a dozen records. */
#define PROCESS_RECORD_BYTES ((size_t)3 * 1024 * 1024)

/* A storm of processes leaves room for cgroups, whose records nothing else makes up for. */
static size_t sideband_room(const struct sample_queue *queue, enum sideband_kind kind)
{
    return (kind == SIDEBAND_CGROUP ? CGROUP_RECORD_BYTES : 0) +
           (queue->has_detail ? PROCESS_RECORD_BYTES : 0);
}

/* Only once, since a live agent thins them in place of growing. */
static bool reserve_details(struct sample_queue *queue, size_t capacity)
{
    if (queue->has_stacks &&
        !(queue->chains = calloc(capacity * SAMPLE_QUEUE_CHAIN_WORDS, sizeof(*queue->chains))))
        return false;
    queue->details = calloc(capacity, sizeof(*queue->details));
    queue->detail_capacity = queue->details ? capacity : 0;
    if (!queue->details) {
        free(queue->chains);
        queue->chains = NULL;
    }
    return queue->details != NULL;
}

bool sample_queue_reserve(struct sample_queue *queue, size_t capacity)
{
    if (!queue->sideband)
        queue->sideband = malloc(sideband_room(queue, SIDEBAND_CGROUP));
    if (!queue->recent)
        queue->recent = calloc(BIT(SAMPLE_QUEUE_RECENT_BITS), sizeof(*queue->recent));
    if (!queue->sideband || !queue->recent || capacity <= queue->capacity)
        return queue->sideband && queue->recent;

    struct queued_samples *entries = calloc(capacity, sizeof(*entries));

    if (!entries || (queue->has_detail && !queue->details && !reserve_details(queue, capacity))) {
        free(entries);
        return false;
    }
    free(queue->entries);
    queue->entries = entries;
    queue->capacity = capacity;
    return true;
}

void sample_queue_thin(struct sample_queue *queue, uint64_t one_in)
{
    queue->thinning = one_in;
    queue->to_skip = one_in / 2;
    queue->thins_more_at = queue->detail_capacity - queue->detail_capacity / 4;
}

void sample_queue_add_detail(struct sample_queue *queue, const struct sample_queue_key *key,
                             const struct sample *sample)
{
    size_t words = queue->has_stacks ? call_chain_words(sample->call_chain) : 0;
    struct queued_detail *detail = &queue->details[queue->detail_count++];

    *detail = (struct queued_detail){*key, queue->thinning ? queue->thinning : 1, *sample};
    detail->sample.call_chain = words ? memcpy(queue->chains + queue->chain_words,
                                               sample->call_chain, words * sizeof(uint64_t))
                                      : NULL;
    queue->chain_words += words;
    /* Each half of the room that is left takes twice the samples of the one before. */
    if (queue->thinning && queue->detail_count == queue->thins_more_at) {
        queue->thinning *= 4;
        queue->thins_more_at += (queue->detail_capacity - queue->detail_count) / 2;
    }
}

void sample_queue_clear(struct sample_queue *queue)
{
    queue->count = queue->refused = queue->chain_words = queue->sideband_bytes = 0;
    queue->detail_count = queue->offered = 0;
}

void sample_queue_free(struct sample_queue *queue)
{
    free(queue->details);
    free(queue->entries);
    free(queue->chains);
    free(queue->recent);
    free(queue->sideband);
    *queue = (struct sample_queue){0};
}

bool sample_queue_add_sideband(struct sample_queue *queue, const struct sideband *sideband)
{
    size_t text_size = strlen(sideband->text) + 1;

    if (!queue->sideband || (sideband->kind != SIDEBAND_CGROUP && !queue->has_detail))
        return true;
    if (queue->sideband_bytes + sizeof(*sideband) + text_size >
        sideband_room(queue, sideband->kind))
        return false;
    memcpy(mempcpy(queue->sideband + queue->sideband_bytes, sideband, sizeof(*sideband)),
           sideband->text, text_size);
    queue->sideband_bytes += sizeof(*sideband) + text_size;
    return true;
}

bool sample_queue_next_sideband(const struct sample_queue *queue, size_t *at,
                                struct sideband *sideband)
{
    if (*at >= queue->sideband_bytes)
        return false;
    memcpy(sideband, queue->sideband + *at, sizeof(*sideband));
    sideband->text = queue->sideband + *at + sizeof(*sideband);
    *at += sizeof(*sideband) + strlen(sideband->text) + 1;
    return true;
}
