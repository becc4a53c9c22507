#include "collectors/recording/perf_events.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int perf_events_add(struct perf_events *events, const uint8_t *attr, size_t attr_size)
{
    if (events->count == PERF_MAX_EVENTS)
        return -E2BIG;

    struct recorded_event *event = calloc(1, sizeof(*event));

    if (!event)
        return -ENOMEM;
    /* An older attribute is shorter, and a newer one has only fields that we do not need. */
    memcpy(&event->attr, attr, attr_size < sizeof(event->attr) ? attr_size : sizeof(event->attr));
    event->decoder.layout = sample_layout_of(&event->attr);
    events->list[events->count++] = event;
    return 0;
}

struct event_id *perf_events_search(struct perf_events *events, uint64_t id)
{
    struct event_id *found = map_find(&events->ids, &id, sizeof(id));

    if (found)
        events->id_cache[id % ID_CACHE_SIZE] = found;
    return found;
}

int perf_events_add_id(struct perf_events *events, struct recorded_event *event, uint64_t id)
{
    if (perf_events_find(events, id))
        return 0;
    if (events->ids.count == PERF_MAX_IDS)
        return -E2BIG;

    struct event_id *entry = map_insert(&events->ids, &id, sizeof(id), sizeof(*entry));

    if (!entry)
        return -ENOMEM;
    *entry = (struct event_id){.id = id, .event = event, .cpu = CPU_UNKNOWN};
    return 0;
}

void perf_events_free(struct perf_events *events)
{
    map_free(&events->ids);
    for (size_t i = 0; i < events->count; i++)
        free(events->list[i]);
}
