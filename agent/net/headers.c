#include "agent/net/headers.h"

#include <ctype.h>
#include <gnutls/gnutls.h>
#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/base/file_watch.h"
#include "agent/base/text.h"
#include "config/url.h"

#define MAX_FILE_BYTES ((size_t)16 * 1024)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool add(struct headers *headers, char *name, const char *value)
{
    size_t index = 0;

    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (!nghttp2_check_header_name((const uint8_t *)name, strlen(name)) || *name == ':' ||
        !nghttp2_check_header_value((const uint8_t *)value, strlen(value)))
        return false;
    while (index < headers->count && strcmp(headers->names[index], name) != 0)
        index++;
    if (index == HEADERS_MAX_COUNT)
        return false;

    char *name_copy = strdup(name), *value_copy = strdup(value);
    bool copied = name_copy && value_copy;

    free(copied ? headers->names[index] : name_copy);
    free(copied ? headers->values[index] : value_copy);
    if (copied) {
        headers->names[index] = name_copy;
        headers->values[index] = value_copy;
        headers->count += index == headers->count;
    }
    return copied;
}

static bool add_lines(struct headers *headers, char *text, const char *path, struct buffer *problem)
{
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    for (size_t number = 1; text; number++) {
        char *value = text_trim(strsep(&text, "\n"));

        if (!*value || *value == '#')
            continue;

        char *name = text_trim(strsep(&value, ":"));

        if (!value || !add(headers, name, text_trim(value))) {
            buffer_printf(problem, "%s:%zu: expected \"Name: value\", on at most %d lines", path,
                          number, HEADERS_MAX_COUNT);
            return false;
        }
    }
    return true;
}

bool headers_add_file(struct headers *headers, const char *path, struct buffer *problem)
{
    struct buffer text = {0};

    if (!path)
        return true;
    if (file_watch_is_pipe(path)) {
        buffer_printf(problem, "%s: it is read for each connection, so use a file, not a pipe",
                      path);
        return false;
    }

    int err = buffer_add_file(&text, path, MAX_FILE_BYTES + 1);
    bool is_text =
        text.size <= MAX_FILE_BYTES && strlen(buffer_text(&text)) == text.size && !text.failed;

    if (err || !is_text)
        buffer_printf(problem, "%s: %s", path,
                      err ? strerror(-err) : "expected at most 16 KiB of UTF-8 text");

    bool added = !err && is_text && add_lines(headers, text.bytes, path, problem);

    buffer_free(&text);
    return added;
}

bool headers_add_list(struct headers *headers, const char *list, const char *origin,
                      struct buffer *problem)
{
    char *copy = strdup(list), *rest = copy;
    bool added = copy != NULL;

    for (char *value; added && (value = strsep(&rest, ","));) {
        char *name = text_trim(strsep(&value, "="));

        if (value)
            url_decode(value);
        added = value ? add(headers, name, text_trim(value)) : !*name;
    }
    free(copy);
    if (!added)
        buffer_printf(problem, "%s: expected name=value,name=value", origin);
    return added;
}

bool headers_add_basic(struct headers *headers, const char *credentials, struct buffer *problem)
{
    char plain[URL_LIMIT + 1], value[2 * URL_LIMIT];
    gnutls_datum_t encoded = {0};

    if (!*credentials)
        return true;
    snprintf(plain, sizeof(plain), "%s%s", credentials, strchr(credentials, ':') ? "" : ":");
    url_decode(plain);

    bool added = gnutls_base64_encode2(&(gnutls_datum_t){(uint8_t *)plain, (unsigned)strlen(plain)},
                                       &encoded) == 0;

    if (added)
        snprintf(value, sizeof(value), "Basic %.*s", (int)encoded.size, encoded.data);
    gnutls_free(encoded.data);
    added = added && add(headers, (char[]){"authorization"}, value);
    if (!added)
        buffer_add_text(problem, "cannot use the URL's credentials");
    return added;
}

void headers_free(struct headers *headers)
{
    for (size_t i = 0; i < headers->count; i++) {
        free(headers->names[i]);
        free(headers->values[i]);
    }
    *headers = (struct headers){0};
}
