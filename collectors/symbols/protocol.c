#include "collectors/symbols/protocol.h"

#include <string.h>

bool reply_add_item(char reply[REPLY_MAX_BYTES], size_t *size, const struct item *item)
{
    size_t needed = sizeof(item->is) + strlen(item->text) + strlen(item->module) + 2;

    if (needed > REPLY_MAX_BYTES - *size)
        return false;
    stpcpy(stpcpy(mempcpy(reply + *size, &item->is, sizeof(item->is)), item->text) + 1,
           item->module);
    *size += needed;
    return true;
}

static const char *next_text(const char *reply, size_t size, size_t *at)
{
    const char *text = reply + *at, *end = memchr(text, '\0', size - *at);

    if (!end)
        return NULL;
    *at = (size_t)(end + 1 - reply);
    return text;
}

bool reply_next_item(const char *reply, size_t size, size_t *at, struct item *item)
{
    if (size - *at < sizeof(item->is))
        return false;
    memcpy(&item->is, reply + *at, sizeof(item->is));
    *at += sizeof(item->is);
    item->text = next_text(reply, size, at);
    item->module = next_text(reply, size, at);
    return item->text && item->module && item->is.start < item->is.end;
}
