/*
 * A summary as a frame of a saved stream. Its payload is two zstd frames: an index entry, which
 * zstd skips, and the message. docs/history.md gives the layout.
 */
#pragma once

#include "agent/base/buffer.h"
#include "agent/base/frame.h"
#include "agent/model/summary.h"

#define FRAME_FLAG_COMPRESSED 0x01
/* All that comes before the message. */
#define SUMMARY_HEAD_SIZE (FRAME_HEADER_SIZE + 64)
#define SUMMARY_MAX_BYTES ((size_t)32 * 1024 * 1024)

enum resolution {
    RESOLUTION_MINUTE,
    RESOLUTION_TEN_MINUTES,
    RESOLUTION_HOUR,
    RESOLUTION_COUNT
};

/* Each summary is saved as two, so that its detail can be withheld or expire by itself. */
enum summary_half {
    HALF_COUNTS,
    HALF_DETAIL,
    HALF_COUNT
};

/* What can be known of one without decoding it. */
struct summary_head {
    int64_t start_wall_ns, end_wall_ns;
    uint64_t duration_ns;
    uint64_t id;      /* the same in both halves, and in every copy */
    uint64_t segment; /* its time only rises, and its coarser summaries add up its minutes. Or 0 */
    uint32_t host, layout; /* checksums of the host's name, and of its nodes */
    uint8_t resolution, half;
    bool has_detail, has_addresses;
    uint32_t size; /* of the whole frame */
};

uint32_t summary_head_host(const char *name);
/* Of its span, and at least 1. */
uint64_t summary_head_seconds(const struct summary_head *head);

/*
 * Appends the frame of one half. Set the id, the segment, the resolution and what it has in `head`.
 * Check `out->failed`.
 */
void summary_frame_add(struct buffer *out, const struct summary *summary, enum summary_half half,
                       struct summary_head head);
/* Writes it over the start of a frame. */
void summary_head_write(uint8_t bytes[SUMMARY_HEAD_SIZE], const struct summary_head *head);
/* False unless a frame of a summary starts here. */
bool summary_head_read(struct summary_head *head, const uint8_t bytes[SUMMARY_HEAD_SIZE]);
/* As summary_decode(), for a whole frame that has such a head. */
int summary_frame_decode(struct summary *summary, const uint8_t *frame, size_t size,
                         unsigned tables);
/* Gives how many halves there are, or 0 if the frames are not those of one summary. */
unsigned summary_find_halves(struct summary_head heads[HALF_COUNT], const uint8_t *frames,
                             size_t size);
