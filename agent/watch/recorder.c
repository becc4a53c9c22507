#include "agent/watch/recorder.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/core/frame.h"
#include "agent/stream/saved.h"

static int put(struct recorder *recorder, const uint8_t *bytes, size_t size)
{
    return fwrite(bytes, 1, size, recorder->file) == size && fflush(recorder->file) == 0 ? 0
                                                                                         : -errno;
}

/* Whether `path` leads to a file with content, which is then named in `found`. */
static bool find_earlier(const char *path, char found[PATH_MAX])
{
    struct stat file;

    return realpath(path, found) && stat(found, &file) == 0 && S_ISREG(file.st_mode) &&
           file.st_size;
}

static FILE *make_file(const char *path)
{
    char earlier[PATH_MAX], old[PATH_MAX + 4];

    if (strcmp(path, "-") == 0)
        return stdout;
    if (find_earlier(path, earlier)) {
        snprintf(old, sizeof(old), "%s.old", earlier);
        if (rename(earlier, old))
            return NULL;
    }
    return fopen(path, "we");
}

static int begin(struct recorder *recorder)
{
    char text[32];
    int length = snprintf(text, sizeof(text), SAVED_STREAM_KEY "%d\r\n", SAVED_STREAM_VERSION);

    recorder->file = make_file(recorder->path);
    if (!recorder->file)
        return -errno;

    struct frame *first = frame_of_bytes(FRAME_FLAG_TRAILERS, text, (size_t)length);
    int err = first ? put(recorder, first->bytes, first->size) : -ENOMEM;

    frame_unref(first);
    return err;
}

int recorder_write(struct recorder *recorder, const uint8_t *frame, size_t size)
{
    int err = recorder->file ? 0 : begin(recorder);

    return err || !recorder->file ? err : put(recorder, frame, size);
}

int recorder_close(struct recorder *recorder)
{
    return !recorder->file || recorder->file == stdout || fclose(recorder->file) == 0 ? 0 : -errno;
}

int recorder_check(const char *path)
{
    char copy[PATH_MAX];
    struct stat file;

    if (strcmp(path, "-") == 0)
        return 0;
    if (stat(path, &file) == 0 && S_ISDIR(file.st_mode)) {
        errno = EISDIR;
        return -1;
    }
    if (find_earlier(path, copy))
        return access(dirname(copy), W_OK);
    snprintf(copy, sizeof(copy), "%s", path);
    return access(path, W_OK) == 0 ? 0 : access(dirname(copy), W_OK);
}
