#include "agent/base/file_watch.h"

#include <string.h>
#include <sys/stat.h>

/* All 0 if it is missing, or is no regular file. */
static struct file_version look(const char *path)
{
    struct stat file;

    if (!path || stat(path, &file) || !S_ISREG(file.st_mode))
        return (struct file_version){0};
    return (struct file_version){file.st_dev, file.st_ino, file.st_size, file.st_ctim.tv_sec,
                                 file.st_ctim.tv_nsec};
}

static bool is_same(const struct file_version *a, const struct file_version *b)
{
    return memcmp(a, b, sizeof(*a)) == 0;
}

bool file_watch_is_pipe(const char *path)
{
    struct stat file;

    return path && stat(path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode);
}

void file_watch_init(struct file_watch *watch, const char *path)
{
    struct file_version version = look(path);

    *watch = (struct file_watch){file_watch_is_pipe(path) ? NULL : path, version, version};
}

void file_watch_note_read(struct file_watch *watch)
{
    watch->read = watch->seen = look(watch->path);
}

bool file_watch_has_news(struct file_watch *watch)
{
    struct file_version before = watch->seen;

    watch->seen = look(watch->path);
    return is_same(&before, &watch->seen) && !is_same(&watch->read, &watch->seen);
}
