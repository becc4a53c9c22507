/* Takes the messages of every agent, and prints and saves each once and in order. Thread-safe. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "agent/base/output_file.h"
#include "agent/serve/receiver/runs.h"
#include "agent/store/archive_writer.h"
#include "ibs/v1/telemetry.pb-c.h"

enum watch_form {
    FORM_NONE,
    FORM_TEXT,
    FORM_JSON
};

struct receiver {
    enum watch_form form;
    const char *output_path; /* NULL for none */
    uint64_t window_limit;
    int stop_fd; /* we make it readable once the limit is reached or something fails */
    struct archive_writer *archive; /* NULL for none */

    pthread_mutex_t lock;
    struct output_file output; /* the caller opens it */
    struct runs runs;
    uint64_t window_count;
    bool failed;
};

/*
 * Takes a frame whose message has been unpacked. A host replaces `*run`, which lasts until it is
 * released; the first sequence wanted of a run that is new is `after` + 1. False if the stream
 * breaks the protocol.
 */
bool receiver_take(struct receiver *receiver, struct run **run, uint64_t after,
                   const Ibs__V1__StreamMessage *message, const uint8_t *frame, size_t size);
/* Holds a run that is held already once more. Both take NULL. */
struct run *receiver_hold(struct receiver *receiver, struct run *run);
void receiver_release(struct receiver *receiver, struct run *run);
/* False if it only keeps an archive. */
bool receiver_wants_windows(const struct receiver *receiver);
void receiver_free(struct receiver *receiver);
