/* Takes the messages of every agent, and prints and saves each once and in order. Thread-safe. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "agent/watch/recorder.h"
#include "ibs/v1/telemetry.pb-c.h"

/* About 30 MB. Each start of an agent is a new run. */
#define RECEIVER_MAX_RUNS 100000

/* One run of one agent. It lasts as long as the receiver. */
struct run {
    char id[65];
    char host_name[128];
    atomic_uint_fast64_t last_sequence;
};

enum watch_form {
    FORM_NONE,
    FORM_TEXT,
    FORM_JSON
};

struct receiver {
    enum watch_form form;
    struct recorder recorder; /* its path is NULL for none */
    uint64_t window_limit;
    int stop_fd; /* we make it readable once the limit is reached or something fails */
    /* Both may be NULL. The first gets each frame, under the lock; the second replaces standard
     * error. */
    void (*take)(void *context, const uint8_t *frame, size_t size);
    void (*complain)(void *context, const char *text);
    void *context;

    pthread_mutex_t lock;
    void *runs;
    size_t run_count;
    uint64_t window_count;
    bool failed;
};

/*
 * Takes a frame whose message has been unpacked. A host sets `*run`; the first sequence wanted of
 * a run that is new is `after` + 1. False if the stream breaks the protocol.
 */
bool receiver_take(struct receiver *receiver, struct run **run, uint64_t after,
                   const Ibs__V1__StreamMessage *message, const uint8_t *frame, size_t size);
void receiver_free(struct receiver *receiver);
