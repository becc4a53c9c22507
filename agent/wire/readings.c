#include "agent/wire/readings.h"

#include <math.h>

#include "agent/base/message.h"
#include "agent/base/text.h"
#include "collectors/host/topology.h"

static Ibs__V1__EventWindow *event_of(struct arena *arena, Ibs__V1__Window *window,
                                      const struct meters *meters, const struct meter_key *key)
{
    size_t nodes = 0;

    for (size_t i = window->n_events; i--;)
        if (strcmp(window->events[i]->event, key->name) == 0)
            return window->events[i];
    for (size_t i = 0; i < meters->count; i++)
        nodes += strcmp(meters->items[i].key.name, key->name) == 0;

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
                         const struct meter *meter)
{
    Ibs__V1__NodeCount *node =
        event ? MESSAGE_APPEND(arena, event, nodes, ibs__v1__node_count) : NULL;

    if (!node)
        return;
    node->cpu_node = meter->key.place;
    node->count = meter->window.events;
    node->enabled_nano = meter->window.enabled_ns;
    node->running_nano = meter->window.running_ns;
}

static void encode_traffic(Ibs__V1__Traffic *traffic, const struct meter *meter)
{
    if (!traffic)
        return;
    traffic->socket = meter->key.place;
    traffic->direction = (char *)meter->key.name;
    traffic->bytes = meter->window.events;
    traffic->enabled_nano = meter->window.enabled_ns;
    traffic->running_nano = meter->window.running_ns;
}

static void encode_frequency(Ibs__V1__Frequency *frequency, const struct meter *meter)
{
    if (!frequency)
        return;
    frequency->cpu_node = meter->key.place;
    frequency->hertz = (uint64_t)meter->level;
}

void meters_encode(struct arena *arena, Ibs__V1__Window *window, const struct meters *meters)
{
    window->counted_nano = meters->count ? meters->counted_ns : 0;
    window->events = message_array(arena, meters->count);
    window->dram = message_array(arena, meters->count);
    window->links = message_array(arena, meters->count);
    window->frequencies = message_array(arena, meters->count);
    for (size_t i = 0; i < meters->count; i++) {
        const struct meter *meter = &meters->items[i];

        if (meter->key.kind == METER_FREQUENCY && !isnan(meter->level))
            encode_frequency(MESSAGE_APPEND(arena, window, frequencies, ibs__v1__frequency), meter);
        if (!meter->window.enabled_ns)
            continue;
        if (meter->key.kind == METER_EVENT)
            encode_count(arena, event_of(arena, window, meters, &meter->key), meter);
        else if (meter->key.kind == METER_DRAM)
            encode_traffic(MESSAGE_APPEND(arena, window, dram, ibs__v1__traffic), meter);
        else
            encode_traffic(MESSAGE_APPEND(arena, window, links, ibs__v1__traffic), meter);
    }
}

static struct meter_key key_of(enum meter_kind kind, int32_t place, const char *name)
{
    struct meter_key key = {kind, place < 0 ? ID_UNKNOWN : place, .scale = 1};

    text_copy_printable(key.name, sizeof(key.name), name);
    return key;
}

static int decode_event(struct meters *meters, const Ibs__V1__EventWindow *event)
{
    int err = 0;

    for (size_t i = 0; !err && i < event->n_nodes; i++) {
        const Ibs__V1__NodeCount *node = event->nodes[i];
        struct meter_key key = key_of(METER_EVENT, node->cpu_node, event->event);

        text_copy_printable(key.unit, sizeof(key.unit), event->unit);
        /* No alias has a larger one, and with it no total can become infinite. */
        if (event->scale > 0 && event->scale < 1e100)
            key.scale = event->scale;
        err = meters_add(meters, &key,
                         &(struct meter_reading){
                             .count = {node->count, node->enabled_nano, node->running_nano}});
    }
    return err;
}

static int decode_traffic(struct meters *meters, enum meter_kind kind, const Ibs__V1__Traffic *from)
{
    struct meter_key key = key_of(kind, from->socket, from->direction);

    return meters_add(
        meters, &key,
        &(struct meter_reading){.count = {from->bytes, from->enabled_nano, from->running_nano}});
}

int meters_decode(struct meters *meters, const Ibs__V1__Window *window)
{
    int err = 0;

    for (size_t i = 0; !err && i < window->n_events; i++)
        err = decode_event(meters, window->events[i]);
    for (size_t i = 0; !err && i < window->n_dram; i++)
        err = decode_traffic(meters, METER_DRAM, window->dram[i]);
    for (size_t i = 0; !err && i < window->n_links; i++)
        err = decode_traffic(meters, METER_LINK, window->links[i]);
    for (size_t i = 0; !err && i < window->n_frequencies; i++) {
        struct meter_key key = key_of(METER_FREQUENCY, window->frequencies[i]->cpu_node, "");

        err = meters_add(meters, &key,
                         &(struct meter_reading){.hertz = (double)window->frequencies[i]->hertz});
    }
    /* A window's counts have only 64 bits, which a long file would pass. */
    meters_close_window(meters);
    return err;
}
