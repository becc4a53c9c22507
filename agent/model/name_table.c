#include "agent/model/name_table.h"

#include <isa-l/crc.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct pooled {
    struct pooled *next;
    bool is_marked;
    char text[];
};

const char *pool_add(struct pool *pool, const char *text)
{
    size_t length = strlen(text);
    struct pooled **bucket =
        &pool->buckets[crc32_gzip_refl(0, (const uint8_t *)text, length) % POOL_BUCKETS];

    for (const struct pooled *one = *bucket; one; one = one->next)
        if (strcmp(one->text, text) == 0)
            return one->text;

    struct pooled *one = length ? malloc(sizeof(*one) + length + 1) : NULL;

    if (!one)
        return "";
    *one = (struct pooled){.next = *bucket};
    *bucket = one;
    pool->bytes += sizeof(*one) + length;
    return memcpy(one->text, text, length + 1);
}

void pool_mark(const char *text)
{
    if (text && *text)
        ((struct pooled *)(text - offsetof(struct pooled, text)))->is_marked = true;
}

void pool_sweep(struct pool *pool)
{
    for (size_t i = 0; i < POOL_BUCKETS; i++) {
        for (struct pooled **link = &pool->buckets[i], *one; (one = *link);) {
            if (one->is_marked) {
                one->is_marked = false;
                link = &one->next;
            } else {
                *link = one->next;
                pool->bytes -= sizeof(*one) + strlen(one->text);
                free(one);
            }
        }
    }
}
