#include "agent/base/buffer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define FIRST_CAPACITY 1024

bool buffer_grow(struct buffer *buffer, size_t extra)
{
    size_t capacity = 2 * buffer->size + extra + FIRST_CAPACITY;
    char *bytes = buffer->failed ? NULL : realloc(buffer->bytes, capacity);

    if (!bytes) {
        buffer->failed = true;
        return false;
    }
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    char *text;
    int length = vasprintf(&text, format, arguments);

    if (length < 0) {
        buffer->failed = true;
        return;
    }
    buffer_add(buffer, text, (size_t)length);
    free(text);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

int buffer_add_file(struct buffer *buffer, const char *path, size_t limit)
{
    FILE *file = path ? fopen(path, "re") : stdin;
    char block[4096];
    size_t size;

    if (!file)
        return -errno;
    while ((size = fread(block, 1, limit < sizeof(block) ? limit : sizeof(block), file))) {
        buffer_add(buffer, block, size);
        limit -= size;
    }

    int err = ferror(file) ? -errno : 0;

    if (path)
        fclose(file);
    return buffer->failed ? -ENOMEM : err;
}

const char *buffer_text(struct buffer *buffer)
{
    char *end = buffer_room(buffer, 0); /* every append leaves a byte free */

    if (!end || buffer->failed)
        return "";
    *end = '\0';
    return buffer->bytes;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
