/* What a reader must know about how a summary was gathered. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NOTES_MAX_WARNINGS 16

/* A zeroed one is empty. */
struct notes {
    char *warnings[NOTES_MAX_WARNINGS]; /* sentences, which may hold any bytes */
    size_t warning_count;
    int64_t oldest_wall_ns, newest_wall_ns; /* of all that the source holds; both 0 if nothing */
    bool matches_nothing;                   /* of what was selected */
    bool lacks_detail;                      /* for some of the time, which is then left out */
};

/* It keeps each sentence once. The last place says that there are more. False without memory. */
__attribute__((format(printf, 2, 3))) bool notes_warn(struct notes *notes, const char *format, ...);
bool notes_merge(struct notes *sum, const struct notes *part);
void notes_free(struct notes *notes);

/* Widens a span to take in another. One with both ends 0 is not known, and changes nothing. */
void span_widen(int64_t *start_ns, int64_t *end_ns, int64_t part_start_ns, int64_t part_end_ns);
