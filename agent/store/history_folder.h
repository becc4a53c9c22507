/* The files that a writer owns: its lock, their sizes, and appending to and removing them. */
#pragma once

#include "agent/store/history_files.h"

struct segment_files {
    struct history_name name;
    bool is_there[RESOLUTION_COUNT][HALF_COUNT];
    uint64_t sizes[RESOLUTION_COUNT][HALF_COUNT];
};

#define HISTORY_FOLDER_CLOSED ((struct history_folder){.fd = -1})

struct history_folder {
    int fd;                         /* -1 unless it is open and locked */
    struct segment_files *segments; /* the oldest first */
    size_t count;
    uint64_t bytes; /* of their blocks */
};

/* Each function that returns an int gives 0 or a negative errno. */

/* Makes it if need be. -EWOULDBLOCK if another writer has it. */
int history_folder_open(struct history_folder *folder, const char *path);
void history_folder_close(struct history_folder *folder);

/* -ENOSPC if so many more bytes would reach into the last 5% of the file system. */
int history_folder_check(const struct history_folder *folder, uint64_t bytes);
/* What appending a frame of that size can add to `bytes`. */
uint64_t history_folder_cost(size_t size);

/* It becomes the last. Its recorded seconds rise until no file has one of its names. */
int history_folder_add_segment(struct history_folder *folder, struct history_name name);
/* Syncs it. A failure leaves the file as it was. -ESTALE if someone else has changed the file. */
int history_folder_append(struct history_folder *folder, struct segment_files *segment,
                          const uint8_t *frame, const struct summary_head *head);
/* Removes the files whose resolution and half are among these bits. */
int history_folder_remove(struct history_folder *folder, struct segment_files *segment,
                          unsigned resolutions, unsigned halves);
/* Forgets those without a file, apart from the last. */
void history_folder_tidy(struct history_folder *folder);

bool segment_has(const struct segment_files *segment, unsigned resolutions);
