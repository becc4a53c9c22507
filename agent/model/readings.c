#include "agent/model/readings.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/array.h"

struct reading_total reading_total_of(const struct reading_key *key, struct group_name *group,
                                      const struct reading_value *value)
{
    const struct count *count = &value->count;
    struct reading_total total = {*key, group, count->events, count->enabled_ns, count->running_ns,
                                  NAN};

    if (group)
        total.key.place = 0;
    if (!key->type->is_level && count->enabled_ns)
        total.level = (double)count->running_ns / (double)count->enabled_ns;
    else if (key->type->is_level || value->level > 0)
        total.level = value->level;
    return total;
}

struct reading_total *readings_find(struct readings *readings, const struct reading_total *like)
{
    for (size_t tries = 0; tries < readings->count; tries++) {
        struct reading_total *total = &readings->items[readings->next++ % readings->count];

        if (total->key.place == like->key.place && total->key.type == like->key.type &&
            strcmp(total->key.name, like->key.name) == 0 &&
            (!like->group || strcmp(total->group->label, like->group->label) == 0))
            return total;
    }
    return NULL;
}

bool readings_is_worth_adding(struct readings *readings, const struct reading_total *part)
{
    return part->running_ns || !part->enabled_ns || readings_find(readings, part);
}

int readings_add(struct readings *readings, const struct reading_total *part)
{
    struct reading_total *total = readings_find(readings, part);

    if (total) {
        total->events += part->events;
        total->enabled_ns += part->enabled_ns;
        total->running_ns += part->running_ns;
        total->level = isnan(part->level) ? total->level : part->level;
        return 0;
    }
    if (readings->count == READING_LIMIT)
        return -EFBIG;
    total = ARRAY_APPEND(readings->items, readings->count);
    if (!total)
        return -ENOMEM;
    *total = *part;
    if (part->group)
        group_name_ref(part->group);
    return 0;
}

bool readings_copy(struct readings *copy, const struct readings *readings)
{
    if (readings->count && !ARRAY_EXTEND(copy->items, copy->count, readings->count))
        return false;
    for (size_t i = 0; i < readings->count; i++) {
        copy->items[i] = readings->items[i];
        if (copy->items[i].group)
            group_name_ref(copy->items[i].group);
    }
    copy->counted_ns = readings->counted_ns;
    return true;
}

void readings_forget_levels(struct readings *readings)
{
    for (size_t i = 0; i < readings->count; i++)
        readings->items[i].level = NAN;
}

void readings_forget_counts(struct readings *readings)
{
    for (size_t i = 0; i < readings->count; i++)
        readings->items[i].events = readings->items[i].enabled_ns = readings->items[i].running_ns =
            0;
    readings->counted_ns = 0;
}

void readings_keep_groups(struct readings *readings,
                          bool (*keeps)(void *context, const struct group_name *group),
                          void *context)
{
    size_t kept = 0;

    for (size_t i = 0; i < readings->count; i++) {
        struct group_name *group = readings->items[i].group;

        if (group && !keeps(context, group))
            group_name_unref(group);
        else if (kept++ < i)
            readings->items[kept - 1] = readings->items[i];
    }
    readings->count = kept;
}

void readings_free(struct readings *readings)
{
    for (size_t i = 0; i < readings->count; i++)
        group_name_unref(readings->items[i].group);
    free(readings->items);
    *readings = (struct readings){0};
}
