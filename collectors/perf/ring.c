#include "collectors/perf/ring.h"

#include "collectors/base/bytes.h"
#include "collectors/perf/layout.h"

#define LARGEST_SAMPLE 256
#define PREFETCH_BYTES 1024

void ring_begin(struct ring_pass *pass, const struct ring *ring)
{
    pass->ring = ring;
    pass->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    pass->tail = __atomic_load_n(&ring->control->data_tail, __ATOMIC_RELAXED);
    pass->was_full = pass->head - pass->tail + LARGEST_SAMPLE > ring->size;
    pass->corrupt = false;
}

const uint8_t *ring_next(struct ring_pass *pass, size_t *size)
{
    const struct ring *ring = pass->ring;
    uint64_t waiting = pass->head - pass->tail;
    size_t offset = pass->tail & (ring->size - 1);
    size_t before_end = ring->size - offset;

    if (!waiting)
        return NULL;

    /* Records are multiples of 8 bytes, so a header never wraps. */
    *size = offset % 8 ? 0 : record_size(ring->data + offset);
    if (*size < RECORD_HEADER_SIZE || *size % 8 || *size > waiting || waiting > ring->size) {
        pass->corrupt = true;
        pass->tail = pass->head;
        return NULL;
    }
    pass->tail += *size;
    /* Another CPU wrote them. */
    for (size_t ahead = PREFETCH_BYTES; ahead < PREFETCH_BYTES + 192 && ahead < waiting;
         ahead += 64)
        __builtin_prefetch(ring->data + ((offset + ahead) & (ring->size - 1)));
    if (*size <= before_end)
        return ring->data + offset;
    memcpy(pass->wrapped, ring->data + offset, before_end);
    memcpy(pass->wrapped + before_end, ring->data, *size - before_end);
    return pass->wrapped;
}

void ring_end(struct ring_pass *pass)
{
    __atomic_store_n(&pass->ring->control->data_tail, pass->tail, __ATOMIC_RELEASE);
}
