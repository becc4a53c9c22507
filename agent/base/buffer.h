/* A growing run of bytes. A failed append sticks, so writers append freely and check once. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct buffer {
    char *bytes;
    size_t size;
    size_t capacity;
    bool failed;
};

bool buffer_grow(struct buffer *buffer, size_t extra);

/* Room for `extra` more bytes, or NULL. The caller adds what it wrote to `size`. */
static inline char *buffer_room(struct buffer *buffer, size_t extra)
{
    if (extra >= buffer->capacity - buffer->size && !buffer_grow(buffer, extra))
        return NULL;
    return buffer->bytes + buffer->size;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    char *room = size ? buffer_room(buffer, size) : NULL;

    if (room) {
        memcpy(room, bytes, size);
        buffer->size += size;
    }
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format,
                                                         ...);
__attribute__((format(printf, 2, 0))) void buffer_vprintf(struct buffer *buffer, const char *format,
                                                          va_list arguments);
/* Appends up to `limit` bytes of a file, or for NULL of stdin. Returns 0 or a negative errno. */
int buffer_add_file(struct buffer *buffer, const char *path, size_t limit);
/* The bytes with a NUL after them, or "" after a failure. Valid until the next append. */
const char *buffer_text(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
