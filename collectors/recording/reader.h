/* One read of one recording: what the readers of each format share. */
#pragma once

#include "collectors/recording/input.h"
#include "collectors/recording/recording.h"

struct recording_reader {
    struct recording *recording;
    const struct recording_host *host;
    struct input input;
};

/* Keeps the first cause, and returns `err`. */
__attribute__((format(printf, 3, 4))) int recording_fail(struct recording_reader *reader, int err,
                                                         const char *format, ...);
__attribute__((format(printf, 2, 3))) void recording_warn(struct recording_reader *reader,
                                                          const char *format, ...);

/* A topology that knows nothing yet, or NULL. */
struct topology *recording_new_topology(const struct recording_reader *reader);

bool perf_data_recognise(const uint8_t *start, size_t size);
int perf_data_read(struct recording_reader *reader);

bool trace_recognise(const uint8_t *start, size_t size);
int trace_read(struct recording_reader *reader);
