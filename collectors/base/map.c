#include "collectors/base/map.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/bytes.h"
#include "collectors/base/macros.h"

struct map_entry {
    struct map_entry *in_bucket, *older, *newer;
    uint64_t hash;
    size_t key_size, value_size;
    alignas(max_align_t) char value[]; /* the key follows it */
};

static struct map_entry *entry_of(const void *value)
{
    return (struct map_entry *)((const char *)value - offsetof(struct map_entry, value));
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    __extension__ unsigned __int128 product = (unsigned __int128)(hash ^ word) * HASH_MULTIPLIER;

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Tenants choose some keys. An address differs in each run, so they cannot aim at one bucket. */
static uint64_t hash_of(const uint8_t *key, size_t size)
{
    uint64_t hash = mix((uintptr_t)hash_of, size), last = 0;

    for (; size >= sizeof(last); key += sizeof(last), size -= sizeof(last))
        hash = mix(hash, load_u64(key));
    memcpy(&last, key, size);
    return mix(hash, last);
}

static struct map_entry **bucket_of(const struct map *map, uint64_t hash)
{
    return &map->buckets[hash & (map->bucket_count - 1)];
}

static void *find(const struct map *map, uint64_t hash, const void *key, size_t key_size)
{
    for (struct map_entry *entry = map->count ? *bucket_of(map, hash) : NULL; entry;
         entry = entry->in_bucket)
        if (entry->hash == hash && entry->key_size == key_size &&
            memcmp(map_key(entry->value), key, key_size) == 0)
            return entry->value;
    return NULL;
}

void *map_find(const struct map *map, const void *key, size_t key_size)
{
    return find(map, hash_of(key, key_size), key, key_size);
}

static void put_in_bucket(struct map *map, struct map_entry *entry)
{
    entry->in_bucket = *bucket_of(map, entry->hash);
    *bucket_of(map, entry->hash) = entry;
}

static bool grow(struct map *map)
{
    size_t count = map->bucket_count ? 2 * map->bucket_count : 8;
    struct map_entry **buckets = calloc(count, sizeof(struct map_entry *));

    if (!buckets)
        return false;
    free(map->buckets);
    map->buckets = buckets;
    map->bucket_count = count;
    for (struct map_entry *entry = map->oldest; entry; entry = entry->newer)
        put_in_bucket(map, entry);
    return true;
}

void *map_insert(struct map *map, const void *key, size_t key_size, size_t value_size)
{
    uint64_t hash = hash_of(key, key_size);
    void *value = find(map, hash, key, key_size);

    if (value || (map->count == map->bucket_count && !grow(map)))
        return value;

    struct map_entry *entry = calloc(1, sizeof(*entry) + value_size + key_size + 1);

    if (!entry)
        return NULL;
    entry->hash = hash;
    entry->key_size = key_size;
    entry->value_size = value_size;
    memcpy(entry->value + value_size, key, key_size);

    put_in_bucket(map, entry);
    entry->older = map->newest;
    *(map->newest ? &map->newest->newer : &map->oldest) = entry;
    map->newest = entry;
    map->count++;
    return entry->value;
}

void map_remove(struct map *map, void *value)
{
    struct map_entry *entry = entry_of(value), **link = bucket_of(map, entry->hash);

    while (*link != entry)
        link = &(*link)->in_bucket;
    *link = entry->in_bucket;
    *(entry->older ? &entry->older->newer : &map->oldest) = entry->newer;
    *(entry->newer ? &entry->newer->older : &map->newest) = entry->older;
    map->count--;
    free(entry);
}

void map_free(struct map *map)
{
    for (struct map_entry *entry = map->oldest, *newer; entry; entry = newer) {
        newer = entry->newer;
        free(entry);
    }
    free(map->buckets);
    *map = (struct map){0};
}

const char *map_key(const void *value)
{
    return (const char *)value + entry_of(value)->value_size;
}

void *map_first(const struct map *map)
{
    return map->oldest ? map->oldest->value : NULL;
}

void *map_next(const void *value)
{
    return value && entry_of(value)->newer ? entry_of(value)->newer->value : NULL;
}
