/*
 * The files of a history folder. A segment is at most one hour of it, and has a file for each
 * resolution and half, named as "2026-03-01T03Z.0000086400.minutes-detail.ibs".
 */
#pragma once

#include "agent/wire/summary_frame.h"

#define HISTORY_NAME_SIZE 64
#define HISTORY_FILE_MODE 0640

struct history_name {
    int64_t hour_wall_ns;
    /* The seconds that the folder had recorded before the segment. Unlike a clock, it never steps.
     */
    uint64_t recorded_seconds;
    uint8_t resolution, half;
};

/* Returns `text`. */
const char *history_name_format(const struct history_name *name, char text[HISTORY_NAME_SIZE]);

/*
 * The entries that have such names, by their recorded seconds. Returns 0 or a negative errno.
 * Release the names with free() either way.
 */
int history_list(int folder, struct history_name **names, size_t *count, size_t *stranger_count);

/* Only a regular file, and never through a link. Returns a descriptor or a negative errno. */
int history_open_file(int folder, const struct history_name *name, int flags, uint64_t *size);
