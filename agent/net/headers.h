/* Extra headers for a request. Their values are secrets, which no message may quote. */
#pragma once

#include "agent/base/buffer.h"

#define HEADERS_MAX_COUNT 32

struct headers {
    char *names[HEADERS_MAX_COUNT]; /* in lower case */
    char *values[HEADERS_MAX_COUNT];
    size_t count;
};

/* Each returns false and says why in `problem`. A later header replaces an earlier of its name. */

/* Lines of "Name: value". A NULL path adds nothing. */
bool headers_add_file(struct headers *headers, const char *path, struct buffer *problem);
/* "name=value,name=value", percent-encoded, from the environment variable `origin`. */
bool headers_add_list(struct headers *headers, const char *list, const char *origin,
                      struct buffer *problem);
/* "USER:PASSWORD", percent-encoded, as in a URL. "" adds nothing. */
bool headers_add_basic(struct headers *headers, const char *credentials, struct buffer *problem);

void headers_free(struct headers *headers);
