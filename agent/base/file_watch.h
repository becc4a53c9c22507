/* Tells when a file has changed, by looking at it now and then. It follows symbolic links. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct file_version {
    uint64_t device, inode;
    int64_t size, changed_seconds, changed_ns;
};

struct file_watch {
    const char *path; /* NULL for a pipe or a device */
    struct file_version read, seen;
};

/* Call it before the file is first read. `path` may be NULL. */
void file_watch_init(struct file_watch *watch, const char *path);
/* Call it before each later read. */
void file_watch_note_read(struct file_watch *watch);
/* Only once it is the same at two looks in a row: half a file may be a valid one. */
bool file_watch_has_news(struct file_watch *watch);

/* Or anything else that cannot be read twice, such as a terminal. */
bool file_watch_is_pipe(const char *path);
