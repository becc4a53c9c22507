/* Walks the records of a perf ring buffer. Knows nothing of what is in them. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A record's size field has 16 bits. */
#define PERF_RECORD_LIMIT 65536

struct ring {
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size; /* a power of two */
};

/* One pass over what was in the ring when the pass began. */
struct ring_pass {
    const struct ring *ring;
    uint64_t head;
    uint64_t tail;
    bool was_full; /* too full for one more of our samples */
    bool corrupt;  /* a size made no sense, and the rest of the pass was skipped */
    uint8_t wrapped[PERF_RECORD_LIMIT];
};

void ring_begin(struct ring_pass *pass, const struct ring *ring);
/* The next whole record, header included, or NULL. It is valid until the next call. */
const uint8_t *ring_next(struct ring_pass *pass, size_t *size);
/* Gives the space that was read back to the kernel. */
void ring_end(struct ring_pass *pass);
