#include "collectors/symbols/reader/file_request.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIRST_BYTES ((size_t)16 * 1024)

int code_open(const struct code_access *access, enum code_file file, int32_t task)
{
    return access->open(access->context, &(struct code_request){file, .task = task});
}

int code_open_path(const struct code_access *access, struct code_request *request, const char *path,
                   ...)
{
    va_list arguments;

    va_start(arguments, path);
    int length = vsnprintf(request->path, sizeof(request->path), path, arguments);

    va_end(arguments);
    return length < PATH_MAX ? access->open(access->context, request) : -ENAMETOOLONG;
}

char *code_read_text(int fd, size_t limit, int *err)
{
    char *text = NULL;
    size_t size = 0, capacity = 0;

    *err = fd < 0 ? fd : 0;
    for (ssize_t got = 1; !*err && got;) {
        size_t wanted = size < capacity ? capacity : capacity + capacity / 2 + FIRST_BYTES;
        char *larger = wanted > capacity ? realloc(text, wanted + 1) : text;

        text = larger ? larger : text;
        capacity = wanted;
        got = larger ? read(fd, text + size, capacity - size) : -1;
        if (got < 0)
            *err = -errno;
        else if ((size += (size_t)got) > limit)
            *err = -EFBIG;
        else
            text[size] = '\0';
    }
    if (fd >= 0)
        close(fd);
    if (!*err)
        return text;
    free(text);
    return NULL;
}

const char *build_id_path(char path[BUILD_ID_PATH_SIZE], const uint8_t *id, size_t size)
{
    char *at = path;

    *at = '\0';
    for (size_t i = 0; i < size; i++)
        at += sprintf(at, i ? "%02x" : "%02x/", id[i]);
    return path;
}

size_t build_id_size(const uint8_t id[BUILD_ID_SIZE])
{
    static const uint8_t zeros[BUILD_ID_SIZE];
    static const size_t usual[] = {0, 8, 16};

    for (size_t i = 0; i < sizeof(usual) / sizeof(*usual); i++)
        if (memcmp(id + usual[i], zeros, BUILD_ID_SIZE - usual[i]) == 0)
            return usual[i];
    return BUILD_ID_SIZE;
}
