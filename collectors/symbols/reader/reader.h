/*
 * Answers the symbolizer's lookups from other people's files. It runs in a confined process, which
 * is soon replaced, so it keeps all that it has read.
 */
#pragma once

#include "collectors/base/map.h"
#include "collectors/symbols/protocol.h"
#include "collectors/symbols/reader/file_request.h"

/* Set the first three in a zeroed one. */
struct reader {
    struct code_access access;
    /* False if nobody listens any more. */
    bool (*send)(void *context, const void *reply, size_t size);
    void *context;
    struct map sources; /* by their facts */
};

/* False if a reply could not be sent. */
bool reader_answer(struct reader *reader, const struct lookup *lookup);
void reader_free(struct reader *reader);
