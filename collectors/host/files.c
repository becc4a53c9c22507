#include "collectors/host/files.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A path that is too long comes out empty, and so names no file. */
#define FORMAT_PATH(buffer, format)                                                                \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        if (vsnprintf(buffer, sizeof(buffer), format, arguments) >= PATH_MAX)                      \
            (buffer)[0] = '\0';                                                                    \
        va_end(arguments);                                                                         \
    } while (0)

FILE *file_open(const char *path, ...)
{
    char name[PATH_MAX];

    FORMAT_PATH(name, path);
    return fopen(name, "re");
}

DIR *file_open_folder(const char *path, ...)
{
    char name[PATH_MAX];

    FORMAT_PATH(name, path);
    return opendir(name);
}

char *file_read(const char *path, ...)
{
    char name[PATH_MAX];

    FORMAT_PATH(name, path);

    FILE *file = fopen(name, "re");
    char *text = NULL;
    size_t capacity = 0;

    if (!file)
        return NULL;

    ssize_t length = getdelim(&text, &capacity, '\0', file);
    int err = ferror(file) || (length < 0 && !feof(file)) ? errno : 0;

    fclose(file);
    if (length < 0 || err) {
        free(text);
        errno = err;
        return err ? NULL : strdup("");
    }
    /* Some sysfs files end in a NUL, after their newline. */
    length = (ssize_t)strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

int file_read_number(int64_t *value, int base, const char *path, ...)
{
    char name[PATH_MAX];

    FORMAT_PATH(name, path);

    char *text = file_read("%s", name);
    char *end;

    if (!text)
        return -errno;

    int64_t number = strtoll(text, &end, base);
    bool whole = end != text && *end == '\0';

    free(text);
    if (!whole)
        return -EINVAL;
    *value = number;
    return 0;
}

bool file_exists(const char *path, ...)
{
    char name[PATH_MAX];

    FORMAT_PATH(name, path);
    return access(name, F_OK) == 0;
}

bool file_name_number(const char *name, const char *prefix, uint32_t *number)
{
    size_t length = strlen(prefix);
    char *end;

    if (strncmp(name, prefix, length) != 0 || !isdigit((unsigned char)name[length]))
        return false;

    unsigned long value = strtoul(name + length, &end, 10);

    *number = (uint32_t)value;
    return *end == '\0' && value <= INT32_MAX;
}
