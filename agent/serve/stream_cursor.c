#include "agent/serve/stream_cursor.h"

#include <errno.h>
#include <string.h>

#include "agent/wire/host.h"
#include "ibs/v1/telemetry.pb-c.h"

int cursor_open_after(struct cursor *cursor, struct output_context *output_context, uint64_t after)
{
    /* The window after the newest is already in the totals just before it is in the history. */
    if (after > publisher_range(&output_context->publisher).newest + 1)
        return -ERANGE;
    *cursor = (struct cursor){.output_context = output_context, .next_sequence = after + 1};
    return 0;
}

int cursor_open(struct cursor *cursor, struct output_context *output_context,
                const struct stream_request *request, unsigned stream_limit)
{
    struct publisher_range range = publisher_range(&output_context->publisher);
    uint64_t after = request->has_after ? request->after : range.newest;

    if (*request->run_id && strcmp(request->run_id, output_context->publisher.run_id) != 0)
        after = 0;
    if (cursor_open_after(cursor, output_context, after))
        return -ERANGE;
    cursor->is_counted = true;
    if (atomic_fetch_add(&output_context->counters.streams, 1) >= stream_limit) {
        output_context->counters.streams_refused++;
        cursor_close(cursor);
        return -EBUSY;
    }
    cursor->frame = host_frame(output_context, &range);
    if (!cursor->frame) {
        cursor_close(cursor);
        return -ENOMEM;
    }
    return 0;
}

static struct frame *gap_frame(char *run_id, uint64_t first, uint64_t last)
{
    Ibs__V1__StreamMessage message = IBS__V1__STREAM_MESSAGE__INIT;
    Ibs__V1__Gap gap = IBS__V1__GAP__INIT;

    gap.run_id = run_id;
    gap.first_sequence = first;
    gap.last_sequence = last;
    message.kind_case = IBS__V1__STREAM_MESSAGE__KIND_GAP;
    message.gap = &gap;
    return frame_of_message(&message.base);
}

static struct frame *next_frame(struct cursor *cursor)
{
    struct agent_counters *counters = &cursor->output_context->counters;
    struct publisher_range range;
    struct frame *frame =
        publisher_window(&cursor->output_context->publisher, cursor->next_sequence, &range);

    if (frame) {
        cursor->next_sequence++;
        counters->stream_windows_sent++;
        return frame;
    }
    if (cursor->next_sequence >= range.oldest) {
        cursor->state = range.ended ? CURSOR_ENDED : CURSOR_WAITING;
        return NULL;
    }
    frame = gap_frame(cursor->output_context->publisher.run_id, cursor->next_sequence,
                      range.oldest - 1);
    if (!frame) {
        cursor->state = CURSOR_FAILED;
        return NULL;
    }
    counters->stream_windows_missed += range.oldest - cursor->next_sequence;
    cursor->next_sequence = range.oldest;
    return frame;
}

size_t cursor_read(struct cursor *cursor, void *bytes, size_t capacity)
{
    size_t copied = 0;

    while (copied < capacity) {
        if (!cursor->frame && cursor->is_stopped)
            cursor->state = CURSOR_ENDED;
        else if (!cursor->frame)
            cursor->frame = next_frame(cursor);
        if (!cursor->frame)
            break;

        size_t left = cursor->frame->size - cursor->offset;
        size_t size = left < capacity - copied ? left : capacity - copied;

        memcpy((char *)bytes + copied, cursor->frame->bytes + cursor->offset, size);
        copied += size;
        cursor->offset += size;
        if (size == left) {
            frame_unref(cursor->frame);
            cursor->frame = NULL;
            cursor->offset = 0;
        }
    }
    return copied;
}

void cursor_close(struct cursor *cursor)
{
    frame_unref(cursor->frame);
    cursor->frame = NULL;
    if (cursor->is_counted)
        atomic_fetch_sub(&cursor->output_context->counters.streams, 1);
    cursor->is_counted = false;
}
