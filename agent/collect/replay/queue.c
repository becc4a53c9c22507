#include "agent/collect/replay/queue.h"

#include <stdlib.h>

#include "collectors/base/array.h"

bool queue_push(struct queue *queue, const struct queued *item)
{
    size_t at = queue->count;

    if (at == QUEUE_LIMIT || !ARRAY_APPEND(queue->heap, queue->count))
        return false;

    for (; at && queue->heap[(at - 1) / 2].time_ns > item->time_ns; at = (at - 1) / 2)
        queue->heap[at] = queue->heap[(at - 1) / 2];
    queue->heap[at] = *item;
    return true;
}

void queue_pop(struct queue *queue)
{
    struct queued *heap = queue->heap, last = heap[--queue->count];
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < queue->count; at = child) {
        child += child + 1 < queue->count && heap[child + 1].time_ns < heap[child].time_ns;
        if (last.time_ns <= heap[child].time_ns)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
}

void queued_release(const struct queued *item)
{
    if (item->is_sample)
        free((void *)item->sample.call_chain);
}

void queue_free(struct queue *queue)
{
    for (size_t i = 0; i < queue->count; i++)
        queued_release(&queue->heap[i]);
    free(queue->heap);
    *queue = (struct queue){0};
}
