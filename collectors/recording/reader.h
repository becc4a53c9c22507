/* One read of one recording: what the readers of each format share. */
#pragma once

#include "collectors/recording/input.h"
#include "collectors/recording/recording.h"

struct reading {
    struct recording *recording;
    const struct recording_host *host;
    struct input input;
};

/* Keeps the first cause, and returns `err`. */
__attribute__((format(printf, 3, 4))) int reading_fail(struct reading *reading, int err,
                                                       const char *format, ...);
__attribute__((format(printf, 2, 3))) void reading_warn(struct reading *reading, const char *format,
                                                        ...);

/* A topology that knows nothing yet, or NULL. */
struct topology *reading_new_topology(const struct reading *reading);

bool perf_data_recognise(const uint8_t *start, size_t size);
int perf_data_read(struct reading *reading);

bool trace_recognise(const uint8_t *start, size_t size);
int trace_read(struct reading *reading);
