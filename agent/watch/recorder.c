#include "agent/watch/recorder.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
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

static FILE *make_file(const char *path)
{
    char old[PATH_MAX + 4];
    struct stat file;

    if (strcmp(path, "-") == 0)
        return stdout;
    snprintf(old, sizeof(old), "%s.old", path);
    if (lstat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size && rename(path, old))
        return NULL;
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

    snprintf(copy, sizeof(copy), "%s", path);
    return strcmp(path, "-") == 0 || access(path, W_OK) == 0 ? 0 : access(dirname(copy), W_OK);
}
