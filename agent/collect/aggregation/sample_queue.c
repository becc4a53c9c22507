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

bool sample_queue_reserve(struct sample_queue *queue, size_t capacity)
{
    if (!queue->sideband)
        queue->sideband = malloc(sideband_room(queue, SIDEBAND_CGROUP));
    if (!queue->recent)
        queue->recent = calloc(BIT(SAMPLE_QUEUE_RECENT_BITS), sizeof(*queue->recent));
    if (!queue->sideband || !queue->recent || capacity <= queue->capacity)
        return queue->sideband && queue->recent;

    struct queued_samples *entries = calloc(capacity, sizeof(*entries));
    struct sample *samples = queue->has_detail ? calloc(capacity, sizeof(*samples)) : NULL;
    uint64_t *chains =
        queue->has_stacks ? calloc(capacity * SAMPLE_QUEUE_CHAIN_WORDS, sizeof(*chains)) : NULL;

    if (!entries || (queue->has_detail && !samples) || (queue->has_stacks && !chains)) {
        free(chains);
        free(entries);
        free(samples);
        return false;
    }
    free(queue->entries);
    free(queue->samples);
    free(queue->chains);
    queue->chains = chains;
    queue->entries = entries;
    queue->samples = samples;
    queue->capacity = capacity;
    return true;
}

void sample_queue_clear(struct sample_queue *queue)
{
    queue->count = queue->refused = queue->chain_words = queue->sideband_bytes = 0;
}

void sample_queue_free(struct sample_queue *queue)
{
    free(queue->samples);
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
