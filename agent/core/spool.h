/* Samples and notes on their way from collection to attribution. Adding allocates nothing. */
#pragma once

#include "collectors/note.h"
#include "collectors/sample.h"

#define SPOOL_NOTE_BYTES ((size_t)1024 * 1024)

struct spooled {
    struct sample sample;
    uint32_t sampler;           /* an index in the ledger */
    int16_t cpu_node, mem_node; /* ids */
};

/* A zeroed one takes nothing. */
struct spool {
    struct spooled *samples;
    size_t count, capacity;
    size_t refused;
    bool has_detail; /* so it takes stores, which weigh nothing but show who shares a line */
    char *notes;
    size_t note_bytes;
};

/* It must be empty. False, with what it had, if there is no memory. */
bool spool_reserve(struct spool *spool, size_t capacity);
void spool_clear(struct spool *spool);
void spool_free(struct spool *spool);

/* A note that does not fit is dropped. */
void spool_add_note(struct spool *spool, const struct note *note);
/* Gives the note at `*at`, which starts at 0, and moves on. False at the end. */
bool spool_next_note(const struct spool *spool, size_t *at, struct note *note);

/* What a sample weighs in a ranking: its load cycles or, if its sampler has none, its period. */
double sample_weight(const struct sample *sample, const struct sampler_info *info);
