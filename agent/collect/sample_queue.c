#include "agent/collect/sample_queue.h"

#include <stdlib.h>
#include <string.h>

bool spool_reserve(struct spool *spool, size_t capacity)
{
    if (!spool->notes)
        spool->notes = malloc(SPOOL_NOTE_BYTES);
    if (!spool->recent)
        spool->recent = calloc(BIT(SPOOL_RECENT_BITS), sizeof(*spool->recent));
    if (!spool->notes || !spool->recent || capacity <= spool->capacity)
        return spool->notes && spool->recent;

    struct spooled *entries = calloc(capacity, sizeof(*entries));
    struct sample *samples = spool->has_detail ? calloc(capacity, sizeof(*samples)) : NULL;

    if (!entries || (spool->has_detail && !samples)) {
        free(entries);
        free(samples);
        return false;
    }
    free(spool->entries);
    free(spool->samples);
    spool->entries = entries;
    spool->samples = samples;
    spool->capacity = capacity;
    return true;
}

void spool_clear(struct spool *spool)
{
    spool->count = spool->refused = spool->note_bytes = 0;
}

void spool_free(struct spool *spool)
{
    free(spool->samples);
    free(spool->entries);
    free(spool->recent);
    free(spool->notes);
    *spool = (struct spool){0};
}

bool spool_add_note(struct spool *spool, const struct note *note)
{
    size_t text_size = strlen(note->text) + 1;

    if (!spool->notes)
        return true;
    if (sizeof(*note) + text_size > SPOOL_NOTE_BYTES - spool->note_bytes)
        return false;
    memcpy(mempcpy(spool->notes + spool->note_bytes, note, sizeof(*note)), note->text, text_size);
    spool->note_bytes += sizeof(*note) + text_size;
    return true;
}

bool spool_next_note(const struct spool *spool, size_t *at, struct note *note)
{
    if (*at >= spool->note_bytes)
        return false;
    memcpy(note, spool->notes + *at, sizeof(*note));
    note->text = spool->notes + *at + sizeof(*note);
    *at += sizeof(*note) + strlen(note->text) + 1;
    return true;
}
