/*
 * The file of `watch --output`: a first frame of text that gives the version, then the stream's.
 * The bare frames of /v1/stream are read too. This reads the windows, and skips the summaries.
 */
#pragma once

#include "agent/base/deframer.h"
#include "agent/wire/groups_decode.h"

#define SAVED_STREAM_KEY "ibs-stream: "
/* The last frame of a page of /v1/history, unless that is the last. */
#define SAVED_NEXT_PAGE_KEY "ibs-next-page: "
/* A file has the first version unless it holds summaries. */
#define SAVED_VERSION_WINDOWS 1
#define SAVED_VERSION_SUMMARIES 2
#define SAVED_HEADER_SIZE (FRAME_HEADER_SIZE + sizeof(SAVED_STREAM_KEY "1\r\n") - 1)
/* Runs and their unbroken stretches, over all the files that are added up; and those of one run. */
#define SAVED_MAX_STRETCHES 1048576
#define SAVED_MAX_STRETCHES_OF_RUN 16384
#define SAVED_MAX_HOSTS 65536

/* What is known over all files, so that those which overlap count no window twice. */
struct saved_runs {
    /* Set these in a zeroed one. The functions may be NULL. */
    const struct selection *selection; /* only its times and hosts count */
    bool (*is_summed_up)(void *context, const char *host, int64_t wall_ns);
    /* It gets the sum of each host by itself at the end, and the common sum gets no count. */
    int (*take_host)(void *context, struct summary *sum);
    void *context;

    int64_t oldest_wall_ns, newest_wall_ns; /* of all windows, selected or not */
    struct map by_id, hosts;
    size_t stretch_count;

    struct pending_groups pending;
};

/* One file. Set the first two in a zeroed struct. */
struct saved_reader {
    struct saved_runs *runs;
    struct summary *sum; /* the same for all files of those runs */

    struct summary facts;           /* its hosts, their nodes and its times, without a count */
    struct saved_host *latest_host; /* NULL before the first */
    struct deframer deframer;
    uint64_t offset;   /* of the next frame */
    uint64_t repeated; /* windows that had been counted already */
    long version;
};

bool saved_stream_recognise(const uint8_t *start, size_t size);
void saved_stream_header(uint8_t header[SAVED_HEADER_SIZE], int version);
/* From a file's first bytes. 0 if they give none. */
long saved_stream_version(const uint8_t *start, size_t size);

/*
 * Takes the next bytes. Returns as summary_merge() does; or -E2BIG past the limit, -EPROTO for
 * another version, or -EBADMSG where the file is damaged, with all before that counted.
 */
int saved_reader_feed(struct saved_reader *reader, const uint8_t *bytes, size_t size);
/* True if the bytes so far end within a frame. */
bool saved_reader_is_cut(const struct saved_reader *reader);
void saved_reader_free(struct saved_reader *reader);

/* The windows that lie between the first and the last of each run, and have not come. */
uint64_t saved_runs_missing(const struct saved_runs *runs);
/* After the last file. It frees them. Returns 0, -ENOMEM, or the failure of `take_host`. */
int saved_runs_finish(struct saved_runs *runs, struct summary *sum);
