#include "agent/wire/readings.h"

#include <math.h>

#include "agent/base/message.h"
#include "agent/base/text.h"
#include "collectors/host/topology.h"

static Ibs__V1__EventWindow *event_of(struct arena *arena, Ibs__V1__Window *window,
                                      const struct readings *readings,
                                      const struct reading_key *key)
{
    size_t nodes = 0;

    for (size_t i = window->n_events; i--;)
        if (strcmp(window->events[i]->event, key->name) == 0)
            return window->events[i];
    for (size_t i = 0; i < readings->count; i++)
        nodes += strcmp(readings->items[i].key.name, key->name) == 0;

    Ibs__V1__EventWindow *event = MESSAGE_APPEND(arena, window, events, ibs__v1__event_window);

    if (event) {
        event->event = (char *)key->name;
        event->unit = (char *)key->unit;
        event->scale = key->scale;
        event->nodes = message_array(arena, nodes);
    }
    return event;
}

static void encode_count(struct arena *arena, Ibs__V1__EventWindow *event,
                         const struct reading_total *reading_total)
{
    Ibs__V1__NodeCount *node =
        event ? MESSAGE_APPEND(arena, event, nodes, ibs__v1__node_count) : NULL;

    if (!node)
        return;
    node->cpu_node = reading_total->key.place;
    node->count = reading_total->window.events;
    node->enabled_nano = reading_total->window.enabled_ns;
    node->running_nano = reading_total->window.running_ns;
}

static void encode_traffic(Ibs__V1__Traffic *traffic, const struct reading_total *reading_total)
{
    if (!traffic)
        return;
    traffic->socket = reading_total->key.place;
    traffic->direction = (char *)reading_total->key.name;
    traffic->bytes = reading_total->window.events;
    traffic->enabled_nano = reading_total->window.enabled_ns;
    traffic->running_nano = reading_total->window.running_ns;
}

static void encode_frequency(Ibs__V1__Frequency *frequency,
                             const struct reading_total *reading_total)
{
    if (!frequency)
        return;
    frequency->cpu_node = reading_total->key.place;
    frequency->hertz = (uint64_t)reading_total->level;
}

void readings_encode(struct arena *arena, Ibs__V1__Window *window, const struct readings *readings)
{
    window->counted_nano = readings->count ? readings->counted_ns : 0;
    window->events = message_array(arena, readings->count);
    window->dram = message_array(arena, readings->count);
    window->links = message_array(arena, readings->count);
    window->frequencies = message_array(arena, readings->count);
    for (size_t i = 0; i < readings->count; i++) {
        const struct reading_total *reading_total = &readings->items[i];

        if (reading_total->key.kind == READING_FREQUENCY && !isnan(reading_total->level))
            encode_frequency(MESSAGE_APPEND(arena, window, frequencies, ibs__v1__frequency),
                             reading_total);
        if (!reading_total->window.enabled_ns)
            continue;
        if (reading_total->key.kind == READING_EVENT)
            encode_count(arena, event_of(arena, window, readings, &reading_total->key),
                         reading_total);
        else if (reading_total->key.kind == READING_DRAM)
            encode_traffic(MESSAGE_APPEND(arena, window, dram, ibs__v1__traffic), reading_total);
        else
            encode_traffic(MESSAGE_APPEND(arena, window, links, ibs__v1__traffic), reading_total);
    }
}

static struct reading_key key_of(enum reading_kind kind, int32_t place, const char *name)
{
    struct reading_key key = {kind, place < 0 ? ID_UNKNOWN : place, .scale = 1};

    text_copy_printable(key.name, sizeof(key.name), name);
    return key;
}

static int decode_event(struct readings *readings, const Ibs__V1__EventWindow *event)
{
    int err = 0;

    for (size_t i = 0; !err && i < event->n_nodes; i++) {
        const Ibs__V1__NodeCount *node = event->nodes[i];
        struct reading_key key = key_of(READING_EVENT, node->cpu_node, event->event);

        text_copy_printable(key.unit, sizeof(key.unit), event->unit);
        /* No alias has a larger one, and with it no total can become infinite. */
        if (event->scale > 0 && event->scale < 1e100)
            key.scale = event->scale;
        err = readings_add(readings, &key,
                           &(struct reading_value){
                               .count = {node->count, node->enabled_nano, node->running_nano}});
    }
    return err;
}

static int decode_traffic(struct readings *readings, enum reading_kind kind,
                          const Ibs__V1__Traffic *from)
{
    struct reading_key key = key_of(kind, from->socket, from->direction);

    return readings_add(
        readings, &key,
        &(struct reading_value){.count = {from->bytes, from->enabled_nano, from->running_nano}});
}

int readings_decode(struct readings *readings, const Ibs__V1__Window *window)
{
    int err = 0;

    for (size_t i = 0; !err && i < window->n_events; i++)
        err = decode_event(readings, window->events[i]);
    for (size_t i = 0; !err && i < window->n_dram; i++)
        err = decode_traffic(readings, READING_DRAM, window->dram[i]);
    for (size_t i = 0; !err && i < window->n_links; i++)
        err = decode_traffic(readings, READING_LINK, window->links[i]);
    for (size_t i = 0; !err && i < window->n_frequencies; i++) {
        struct reading_key key = key_of(READING_FREQUENCY, window->frequencies[i]->cpu_node, "");

        err = readings_add(readings, &key,
                           &(struct reading_value){.hertz = (double)window->frequencies[i]->hertz});
    }
    /* A window's counts have only 64 bits, which a long file would pass. */
    readings_close_window(readings);
    return err;
}
