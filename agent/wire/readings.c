#include "agent/wire/readings.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "agent/base/message.h"
#include "agent/base/text.h"
#include "collectors/api/collector.h"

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
                         const struct reading_total *total)
{
    Ibs__V1__NodeCount *node =
        event ? MESSAGE_APPEND(arena, event, nodes, ibs__v1__node_count) : NULL;

    if (!node)
        return;
    node->cpu_node = (int32_t)total->key.place;
    node->count = count_narrow(total->events);
    node->enabled_nano = count_narrow(total->enabled_ns);
    node->running_nano = count_narrow(total->running_ns);
}

static void encode_traffic(Ibs__V1__Traffic *traffic, const struct reading_total *total)
{
    if (!traffic)
        return;
    traffic->socket = (int32_t)total->key.place;
    traffic->direction = (char *)total->key.name;
    traffic->bytes = count_narrow(total->events);
    traffic->enabled_nano = count_narrow(total->enabled_ns);
    traffic->running_nano = count_narrow(total->running_ns);
}

static void encode_frequency(Ibs__V1__Frequency *frequency, const struct reading_total *total)
{
    if (!frequency)
        return;
    frequency->cpu_node = (int32_t)total->key.place;
    frequency->hertz = total->level < 0x1p64 ? (uint64_t)total->level : UINT64_MAX;
}

static void encode_reading(Ibs__V1__Reading *reading, const struct reading_total *total)
{
    if (!reading)
        return;
    reading->family = (char *)total->key.type->family;
    reading->place = (int32_t)total->key.place;
    reading->cgroup = (char *)(total->group ? total->group->label : "");
    reading->name = (char *)total->key.name;
    reading->level = total->key.type->is_level ? total->level : 0;
    reading->count = count_narrow(total->events);
    reading->enabled_nano = count_narrow(total->enabled_ns);
    reading->running_nano = count_narrow(total->running_ns);
    reading->unit = (char *)total->key.unit;
    reading->scale = total->key.scale;
}

void readings_encode(struct arena *arena, Ibs__V1__Window *window, const struct readings *readings)
{
    window->counted_nano = readings->count ? readings->counted_ns : 0;
    window->events = message_array(arena, readings->count);
    window->dram = message_array(arena, readings->count);
    window->links = message_array(arena, readings->count);
    window->frequencies = message_array(arena, readings->count);
    window->readings = message_array(arena, readings->count);

    for (size_t i = 0; i < readings->count; i++) {
        const struct reading_total *total = &readings->items[i];
        const struct reading_type *type = total->key.type;

        if (type->is_level ? isnan(total->level) : !total->enabled_ns && !total->events)
            continue;
        if (type == &event_readings)
            encode_count(arena, event_of(arena, window, readings, &total->key), total);
        else if (type == &frequency_readings)
            encode_frequency(MESSAGE_APPEND(arena, window, frequencies, ibs__v1__frequency), total);
        else if (type == &dram_readings)
            encode_traffic(MESSAGE_APPEND(arena, window, dram, ibs__v1__traffic), total);
        else if (type == &link_readings)
            encode_traffic(MESSAGE_APPEND(arena, window, links, ibs__v1__traffic), total);
        else
            encode_reading(MESSAGE_APPEND(arena, window, readings, ibs__v1__reading), total);
    }
}

/* Each field of a window is first put in this one form. */
static int add(struct readings *readings, const struct reading_type *type,
               const Ibs__V1__Reading *from)
{
    struct reading_key key = {type, from->place < 0 ? ID_UNKNOWN : from->place, .scale = 1};
    struct group_name *group = NULL;

    text_copy_printable(key.name, sizeof(key.name), from->name ? from->name : "");
    text_copy_printable(key.unit, sizeof(key.unit), from->unit ? from->unit : "");
    /* No alias has a larger one, and with it no total can become infinite. */
    if (from->scale > 0 && from->scale < 1e100)
        key.scale = from->scale;
    if (type->scope == SCOPE_GROUP &&
        !(group = group_name_restore(&(struct group_name){.label = from->cgroup})))
        return -ENOMEM;

    struct reading_total total = reading_total_of(
        &key, group,
        &(struct reading_value){{from->count, from->enabled_nano, from->running_nano},
                                isfinite(from->level) ? from->level : NAN});
    int err = readings_is_worth_adding(readings, &total) ? readings_add(readings, &total) : 0;

    group_name_unref(group);
    return err;
}

static int decode_event(struct readings *readings, const Ibs__V1__EventWindow *event)
{
    int err = 0;

    for (size_t i = 0; !err && i < event->n_nodes; i++)
        err = add(readings, &event_readings,
                  &(Ibs__V1__Reading){.place = event->nodes[i]->cpu_node,
                                      .name = event->event,
                                      .count = event->nodes[i]->count,
                                      .enabled_nano = event->nodes[i]->enabled_nano,
                                      .running_nano = event->nodes[i]->running_nano,
                                      .unit = event->unit,
                                      .scale = event->scale});
    return err;
}

static int decode_traffic(struct readings *readings, const struct reading_type *type,
                          const Ibs__V1__Traffic *from)
{
    return add(readings, type,
               &(Ibs__V1__Reading){.place = from->socket,
                                   .name = from->direction,
                                   .count = from->bytes,
                                   .enabled_nano = from->enabled_nano,
                                   .running_nano = from->running_nano});
}

static int decode_reading(struct readings *readings, const Ibs__V1__Reading *from)
{
    const struct reading_type *type;

    for (size_t i = 0; (type = reading_type_at(i)); i++)
        if (strcmp(type->family, from->family) == 0)
            return add(readings, type, from);
    return 0;
}

int readings_decode(struct readings *readings, const Ibs__V1__Window *window)
{
    int err = 0;

    readings->counted_ns += window->counted_nano;
    for (size_t i = 0; !err && i < window->n_events; i++)
        err = decode_event(readings, window->events[i]);
    for (size_t i = 0; !err && i < window->n_dram; i++)
        err = decode_traffic(readings, &dram_readings, window->dram[i]);
    for (size_t i = 0; !err && i < window->n_links; i++)
        err = decode_traffic(readings, &link_readings, window->links[i]);
    for (size_t i = 0; !err && i < window->n_frequencies; i++)
        err = add(readings, &frequency_readings,
                  &(Ibs__V1__Reading){.place = window->frequencies[i]->cpu_node,
                                      .level = (double)window->frequencies[i]->hertz});
    for (size_t i = 0; !err && i < window->n_readings; i++)
        err = decode_reading(readings, window->readings[i]);
    return err;
}
