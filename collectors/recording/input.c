#include "collectors/recording/input.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int input_open(struct input *input, int fd, const struct recording_host *host)
{
    off_t position = lseek(fd, 0, SEEK_CUR);
    struct stat file;

    *input = (struct input){.host = host, .fd = fd, .window = malloc(INPUT_WINDOW_BYTES)};
    if (position >= 0 && fstat(fd, &file) == 0 && S_ISREG(file.st_mode) &&
        position <= file.st_size) {
        input->is_seekable = true;
        input->base = (uint64_t)position;
        input->size = (uint64_t)(file.st_size - position);
    }
    return input->window ? 0 : -ENOMEM;
}

void input_close(struct input *input)
{
    if (input->sample_queue)
        fclose(input->sample_queue);
    free(input->window);
}

size_t input_refill(struct input *input, size_t wanted)
{
    memmove(input->window, input_bytes(input), input->end - input->start);
    input->end -= input->start;
    input->start = 0;
    if (!input->err && !input->host->progress(input->host->context, input->offset, input->size))
        input->err = -ECANCELED;
    while (!input->err && input->end < wanted) {
        ssize_t size = TEMP_FAILURE_RETRY(
            read(input->fd, input->window + input->end, INPUT_WINDOW_BYTES - input->end));

        if (size < 0)
            input->err = -errno;
        if (size <= 0)
            break;
        input->end += (size_t)size;
    }
    return input->end;
}

bool input_skip(struct input *input, uint64_t size)
{
    for (size_t in_view; size && (in_view = input_fill(input, 1));) {
        size_t step = in_view < size ? in_view : (size_t)size;

        input_advance(input, step);
        size -= step;
    }
    return size == 0;
}

static FILE *open_sample_queue(void)
{
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/ibs_exporter.XXXXXX", folder && *folder ? folder : "/tmp");

    int fd = mkostemp(path, O_CLOEXEC);
    FILE *sample_queue = fd < 0 ? NULL : fdopen(fd, "w+");

    if (fd >= 0)
        unlink(path);
    if (fd >= 0 && !sample_queue)
        close(fd);
    return sample_queue;
}

int input_make_seekable(struct input *input)
{
    if (input->is_seekable)
        return 0;
    input->sample_queue = open_sample_queue();
    if (!input->sample_queue)
        return -errno;
    for (size_t size; (size = input_fill(input, 1)); input_advance(input, size))
        if (fwrite(input_bytes(input), 1, size, input->sample_queue) != size)
            return -errno;
    if (fflush(input->sample_queue) || lseek(fileno(input->sample_queue), 0, SEEK_SET))
        return -errno;
    input->fd = fileno(input->sample_queue);
    input->is_seekable = true;
    input->size = input->offset;
    input->offset = 0;
    return input->err;
}

bool input_read_at(struct input *input, uint64_t offset, void *bytes, size_t size)
{
    if (offset > input->size || size > input->size - offset)
        return false;

    ssize_t got = TEMP_FAILURE_RETRY(pread(input->fd, bytes, size, (off_t)(input->base + offset)));

    if (got < 0)
        input->err = -errno;
    return got == (ssize_t)size;
}
