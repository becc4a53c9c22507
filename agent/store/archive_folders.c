#include "agent/store/archive_folders.h"

#include <dirent.h>
#include <errno.h>
#include <gnutls/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

struct archive_folder archive_folder_of(const char *host)
{
    struct archive_folder folder = {0};
    unsigned char digest[32];
    size_t length = 0;

    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, host, strlen(host), digest))
        return folder;
    for (; length < ARCHIVE_HINT_LENGTH && host[length]; length++)
        folder.text[length] = (char)(strchr(PLAIN, host[length]) ? host[length] : '_');
    /* It must look like no flag and no hidden file. */
    if (!length || host[0] == '-')
        folder.text[0] = '_';
    length += !length;
    folder.text[length++] = '.';
    for (size_t i = 0; i < ARCHIVE_DIGEST_LENGTH / 2; i++)
        snprintf(folder.text + length + 2 * i, 3, "%02x", digest[i]);
    return folder;
}

static int is_of_a_host(const struct dirent *entry)
{
    size_t hint = strspn(entry->d_name, PLAIN);
    const char *digest = entry->d_name + hint + 1;

    return hint && hint <= ARCHIVE_HINT_LENGTH && entry->d_name[hint] == '.' &&
           strspn(digest, "0123456789abcdef") == ARCHIVE_DIGEST_LENGTH &&
           !digest[ARCHIVE_DIGEST_LENGTH];
}

int archive_list(int archive, struct archive_folder **folders, size_t *count)
{
    struct dirent **entries = NULL;
    int found = scandirat(archive, ".", &entries, is_of_a_host, versionsort);

    *folders = NULL;
    *count = 0;
    if (found < 0)
        return -errno;
    *folders = calloc((size_t)found + 1, sizeof(**folders));
    for (int i = 0; i < found; i++) {
        if (*folders)
            memcpy((*folders)[(*count)++].text, entries[i]->d_name, strlen(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return *folders ? 0 : -ENOMEM;
}
