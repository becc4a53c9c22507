/* Writes a saved stream. Each frame reaches the kernel at once, so a killed watch loses none. */
#pragma once

#include <stdint.h>
#include <stdio.h>

struct recorder {
    const char *path; /* "-" is standard output */
    FILE *file;
};

/*
 * The first frame makes the file, so that a watch which gets nothing destroys nothing. A file that
 * is already there becomes PATH.old, as with perf. Each returns 0 or a negative errno.
 */
int recorder_write(struct recorder *recorder, const uint8_t *frame, size_t size);
int recorder_close(struct recorder *recorder);

/* Whether the file could be written, without touching it. Sets errno, as access() does. */
int recorder_check(const char *path);
