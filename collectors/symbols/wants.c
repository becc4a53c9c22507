#include "collectors/symbols/wants.h"

#include <stdlib.h>
#include <string.h>

static struct want *add(struct map *wants, const struct waiter *waiter, struct code_object *object,
                        int32_t pid)
{
    const uint64_t key[] = {(uintptr_t)object, (uint64_t)pid};
    struct want *want = map_insert(wants, key, sizeof(key), sizeof(*want));

    if (!want)
        return NULL;
    want->object = object;
    want->pid = pid;
    want->weight += waiter->weight;
    want->samples++;
    if (waiter->time_ns >= want->latest_ns) {
        want->latest_ns = waiter->time_ns;
        want->tid = waiter->tid;
    }
    return want;
}

void wants_add_maps(struct map *wants, const struct waiter *waiter, int32_t pid,
                    bool may_lack_records)
{
    struct want *want = add(wants, waiter, NULL, pid);

    if (want)
        want->may_lack_records |= may_lack_records;
}

void wants_add_object(struct map *wants, const struct waiter *waiter, struct code_object *object,
                      const struct query *query)
{
    struct want *want = add(wants, waiter, object, 0);

    if (want && query)
        map_insert(&want->queries, query, sizeof(*query), 0);
}

void want_take_queries(struct want *want, struct lookup *lookup)
{
    const struct code_file *file = want->object->file;

    map_foreach (char, entry, &want->queries) {
        struct query *query = &lookup->queries[lookup->query_count];

        if (lookup->query_count == LOOKUP_MAX_QUERIES)
            break;
        memcpy(query, map_key(entry), sizeof(*query));
        map_remove(&want->queries, entry);
        lookup->query_count +=
            !file || !code_file_find(file, (enum query_kind)query->kind, query->address);
    }
}

void wants_remove(struct map *wants, struct want *want)
{
    map_free(&want->queries);
    map_remove(wants, want);
}

static int by_weight(const void *left, const void *right)
{
    const struct want *a = *(struct want *const *)left, *b = *(struct want *const *)right;

    return (a->weight < b->weight) - (a->weight > b->weight);
}

struct want **wants_sorted(const struct map *wants)
{
    struct want **list = calloc(wants->count + 1, sizeof(struct want *));
    size_t count = 0;

    if (!list)
        return NULL;
    map_foreach (struct want, want, wants)
        list[count++] = want;
    qsort(list, count, sizeof(struct want *), by_weight);
    return list;
}

void wants_clear(struct map *wants)
{
    map_foreach (struct want, want, wants)
        wants_remove(wants, want);
    map_free(wants);
}
