/* Reads what `watch --output` saved, or the bare frames of /v1/stream, back into a aggregator. */
#pragma once

#include "agent/collect/aggregation/aggregator.h"
#include "collectors/recording/reader.h"

/* Unbroken stretches of one run, over all the files of a report. */
#define SAVED_MAX_STRETCHES 16384

struct stretch {
    char run_id[40];
    uint64_t first, last;
};

/*
 * What has been counted so far, so that files which overlap count no window twice. Starts zeroed.
 */
struct counted_windows {
    struct stretch *stretches; /* the caller frees it */
    size_t count;
    char host_name[RECORDING_TEXT_SIZE]; /* of the latest */
    bool has_several_hosts;
};

bool saved_stream_recognise(const uint8_t *start, size_t size);
/* Returns 0 or a negative errno, as the readers of recordings do. */
int saved_stream_read(struct recording_reader *recording_reader, struct aggregator *aggregator,
                      struct counted_windows *counted);
/* After the last file: adds to its warnings what is wrong with all of them together. */
void saved_streams_finish(struct counted_windows *counted, struct recording *last);
