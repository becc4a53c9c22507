#include "agent/model/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool notes_warn(struct notes *notes, const char *format, ...)
{
    char text[1024]; /* a limit, since warnings also come from other hosts */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < notes->warning_count; i++)
        if (strcmp(notes->warnings[i], text) == 0)
            return true;
    if (notes->warning_count == NOTES_MAX_WARNINGS)
        return true;

    char *copy = strdup(notes->warning_count + 1 < NOTES_MAX_WARNINGS
                            ? text
                            : "There are more warnings; ask for a shorter time to see them.");

    if (copy)
        notes->warnings[notes->warning_count++] = copy;
    return copy != NULL;
}

bool notes_merge(struct notes *sum, const struct notes *part)
{
    bool is_whole = true;

    for (size_t i = 0; is_whole && i < part->warning_count; i++)
        is_whole = notes_warn(sum, "%s", part->warnings[i]);
    span_widen(&sum->oldest_wall_ns, &sum->newest_wall_ns, part->oldest_wall_ns,
               part->newest_wall_ns);
    sum->matches_nothing |= part->matches_nothing;
    sum->lacks_detail |= part->lacks_detail;
    return is_whole;
}

void notes_free(struct notes *notes)
{
    while (notes->warning_count)
        free(notes->warnings[--notes->warning_count]);
    *notes = (struct notes){0};
}

void span_widen(int64_t *start_ns, int64_t *end_ns, int64_t part_start_ns, int64_t part_end_ns)
{
    bool is_unknown = !*start_ns && !*end_ns;

    if (!part_start_ns && !part_end_ns)
        return;
    *start_ns = is_unknown || part_start_ns < *start_ns ? part_start_ns : *start_ns;
    *end_ns = is_unknown || part_end_ns > *end_ns ? part_end_ns : *end_ns;
}
