#include "collectors/base/array.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static size_t capacity_for(size_t count)
{
    return count < 2 ? count : (size_t)2 << (63 - __builtin_clzll(count - 1));
}

void *array_append(void *items_address, size_t *count, size_t item_size, size_t extra)
{
    char *items;

    if (!extra || extra > SIZE_MAX / 4 - *count)
        return NULL;
    memcpy(&items, items_address, sizeof(items));
    if (*count + extra > capacity_for(*count)) {
        items = reallocarray(items, capacity_for(*count + extra), item_size);
        if (!items)
            return NULL;
        memcpy(items_address, &items, sizeof(items));
    }
    *count += extra;
    return memset(items + (*count - extra) * item_size, 0, extra * item_size);
}
