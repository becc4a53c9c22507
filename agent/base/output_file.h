/* The file that --output names. It destroys no earlier file, and has one writer at a time. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

struct output_file {
    FILE *stream;
    bool is_written;
    char made[PATH_MAX];         /* the real path of a file that we made, or "" */
    char earlier[PATH_MAX + 16]; /* where the file that was there has gone, or "" */
};

/*
 * "-" is standard output. A file that is there becomes PATH.old, or PATH.old.1 and so on. Each
 * returns 0 or a negative errno.
 */
int output_file_open(struct output_file *file, const char *path);
/* The bytes reach the kernel at once, so a killed program loses none. */
int output_file_write(struct output_file *file, const void *bytes, size_t size);
/* If nothing was written, all is put back as it was. */
int output_file_close(struct output_file *file);

/* What an error of these functions means to a user. */
const char *output_file_problem(int err);
