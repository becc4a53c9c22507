#include "agent/store/history_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "collectors/base/array.h"

#define HOUR_FORMAT "%Y-%m-%dT%HZ."

const char *history_name_format(const struct history_name *name, char text[HISTORY_NAME_SIZE])
{
    static const char *const words[RESOLUTION_COUNT] = {"minutes", "ten-minutes", "hour"};
    time_t seconds = name->hour_wall_ns / NS_PER_SECOND;
    struct tm hour;
    size_t length = strftime(text, HISTORY_NAME_SIZE, HOUR_FORMAT, gmtime_r(&seconds, &hour));

    snprintf(text + length, HISTORY_NAME_SIZE - length, "%010" PRIu64 ".%s%s.ibs",
             name->recorded_seconds, words[name->resolution],
             name->half == HALF_DETAIL ? "-detail" : "");
    return text;
}

static bool parse_name(struct history_name *name, const char *text)
{
    struct tm hour = {0};
    const char *rest = strptime(text, HOUR_FORMAT, &hour);
    time_t seconds = rest ? timegm(&hour) : -1;
    char ours[HISTORY_NAME_SIZE];

    if (seconds < 0 || seconds > INT64_MAX / 2 / NS_PER_SECOND)
        return false;
    *name = (struct history_name){seconds * NS_PER_SECOND,
                                  .recorded_seconds = strtoull(rest, NULL, 10)};
    for (name->resolution = 0; name->resolution < RESOLUTION_COUNT; name->resolution++)
        for (name->half = 0; name->half < HALF_COUNT; name->half++)
            if (strcmp(text, history_name_format(name, ours)) == 0)
                return name->recorded_seconds <= UINT32_MAX;
    return false;
}

static int by_age(const void *left, const void *right)
{
    const struct history_name *a = left, *b = right;

    if (a->recorded_seconds != b->recorded_seconds)
        return a->recorded_seconds < b->recorded_seconds ? -1 : 1;
    return (a->hour_wall_ns > b->hour_wall_ns) - (a->hour_wall_ns < b->hour_wall_ns);
}

int history_list(int folder, struct history_name **names, size_t *count, size_t *stranger_count)
{
    int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    int err = listing ? 0 : -errno;

    *names = NULL;
    *count = *stranger_count = 0;
    while (listing && !err) {
        struct history_name name, *added;

        errno = 0;

        const struct dirent *entry = readdir(listing);

        err = -errno;
        if (!entry)
            break;
        if (!parse_name(&name, entry->d_name))
            *stranger_count += strcmp(entry->d_name, ".") != 0 &&
                               strcmp(entry->d_name, "..") != 0 &&
                               strcmp(entry->d_name, "lost+found") != 0;
        else if ((added = ARRAY_APPEND(*names, *count)))
            *added = name;
        else
            err = -ENOMEM;
    }
    if (listing)
        closedir(listing);
    else if (fd >= 0)
        close(fd);
    if (*count)
        qsort(*names, *count, sizeof(**names), by_age);
    return err;
}

int history_open_file(int folder, const struct history_name *name, int flags, uint64_t *size)
{
    char text[HISTORY_NAME_SIZE];
    struct stat file;
    int fd = openat(folder, history_name_format(name, text),
                    flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, HISTORY_FILE_MODE);

    if (fd < 0)
        return errno == ELOOP || errno == ENXIO ? -EINVAL : -errno;

    int err = fstat(fd, &file) ? -errno : S_ISREG(file.st_mode) ? 0 : -EINVAL;

    if (err) {
        close(fd);
        return err;
    }
    *size = (uint64_t)file.st_size;
    return fd;
}
