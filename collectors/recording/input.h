/* A window of fixed size onto a file or a pipe. */
#pragma once

#include <stdio.h>

#include "collectors/recording/recording.h"

/* The most that can be looked at in one piece. It fits in the L2 cache. */
#define INPUT_WINDOW_BYTES ((size_t)256 * 1024)

struct input {
    const struct recording_host *host;
    int fd;
    bool is_seekable;
    uint64_t base; /* where in the file the recording starts */
    uint64_t size; /* from there on; 0 unless it is seekable */
    FILE *sample_queue;

    uint8_t *window;
    size_t start, end;
    uint64_t offset; /* of window[start], in the recording */
    int err;         /* the first failure; from then on the input is at its end */
};

/* Returns 0 or -ENOMEM. Close it either way; that leaves `fd` open. */
int input_open(struct input *input, int fd, const struct recording_host *host);
void input_close(struct input *input);

size_t input_refill(struct input *input, size_t wanted);

/* How many bytes are in view: at least `wanted`, unless the input ends first. */
static inline size_t input_fill(struct input *input, size_t wanted)
{
    return input->end - input->start >= wanted ? input->end - input->start
                                               : input_refill(input, wanted);
}

/* Valid until the next fill or skip. */
static inline const uint8_t *input_bytes(const struct input *input)
{
    return input->window + input->start;
}

/* `size` bytes must be in view. */
static inline void input_advance(struct input *input, size_t size)
{
    input->start += size;
    input->offset += size;
}

/* Any number of bytes. False if the input ends first. */
bool input_skip(struct input *input, uint64_t size);

/* Copies a pipe to a temporary file. Call it before the first advance. */
int input_make_seekable(struct input *input);
/* For a seekable input. False unless all of the bytes are there. */
bool input_read_at(struct input *input, uint64_t offset, void *bytes, size_t size);
