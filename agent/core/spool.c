#include "agent/core/spool.h"

#include <stdlib.h>
#include <string.h>

bool spool_reserve(struct spool *spool, size_t capacity)
{
    if (!spool->notes)
        spool->notes = malloc(SPOOL_NOTE_BYTES);

    struct spooled *samples =
        capacity > spool->capacity ? calloc(capacity, sizeof(*samples)) : NULL;

    if (samples) {
        free(spool->samples);
        spool->samples = samples;
        spool->capacity = capacity;
    }
    return spool->notes && spool->capacity >= capacity;
}

void spool_clear(struct spool *spool)
{
    spool->count = spool->refused = spool->note_bytes = 0;
}

void spool_free(struct spool *spool)
{
    free(spool->samples);
    free(spool->notes);
    *spool = (struct spool){0};
}

void spool_add_note(struct spool *spool, const struct note *note)
{
    size_t text_size = strlen(note->text) + 1;

    if (!spool->notes || sizeof(*note) + text_size > SPOOL_NOTE_BYTES - spool->note_bytes)
        return;
    memcpy(mempcpy(spool->notes + spool->note_bytes, note, sizeof(*note)), note->text, text_size);
    spool->note_bytes += sizeof(*note) + text_size;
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

double sample_weight(const struct sample *sample, const struct sampler_info *info)
{
    if (!(info->measures & BIT(MEASURES_LATENCY)))
        return (double)sample->period;
    return sample->op == OP_LOAD && sample->has_latency
               ? (double)sample->period * sample->latency_cycles
               : 0;
}
