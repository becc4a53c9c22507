/*
 * An archive has a history folder for each host, named as "db-7.1b4f0e9851971998e732078544c96b36".
 * The digest stands for the host's name, and what comes before it is only for people.
 */
#pragma once

#include <stddef.h>

#define ARCHIVE_HINT_LENGTH 48
#define ARCHIVE_DIGEST_LENGTH 32

struct archive_folder {
    char text[ARCHIVE_HINT_LENGTH + 1 + ARCHIVE_DIGEST_LENGTH + 1];
};

/* "" if it fails. */
struct archive_folder archive_folder_of(const char *host);
/* Sorted. Returns 0 or a negative errno. Release them with free() either way. */
int archive_list(int archive, struct archive_folder **folders, size_t *count);
