#include "agent/serve/stream_cursor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/base/message.h"
#include "agent/wire/host.h"

struct cursor {
    struct feed feed;
    const struct output_context *context;
    uint64_t next_sequence;
    struct frame *frame; /* being read, or NULL */
    size_t offset;
    bool is_counted; /* against the limit on streams */
    struct push_request push;
};

static void add_labels(struct arena *arena, Ibs__V1__Host *host, const struct pairs *labels)
{
    host->labels = message_array(arena, labels->count);
    for (size_t i = 0; i < labels->count; i++) {
        Ibs__V1__Host__LabelsEntry *entry =
            MESSAGE_APPEND(arena, host, labels, ibs__v1__host__labels_entry);

        if (!entry)
            return;
        entry->key = labels->items[i].name;
        entry->value = labels->items[i].value;
    }
}

struct frame *stream_host_frame(const struct output_context *context,
                                const struct publisher_range *range, bool is_push)
{
    struct snapshot *snapshot = publisher_snapshot(context->publisher);
    Ibs__V1__StreamMessage message = IBS__V1__STREAM_MESSAGE__INIT;
    Ibs__V1__Host host = IBS__V1__HOST__INIT;
    struct arena arena = {0};

    if (!snapshot)
        return NULL;

    struct config_ref *current = current_config_get(context->current_config);

    message.kind_case = IBS__V1__STREAM_MESSAGE__KIND_HOST;
    message.host = &host;
    host_encode(&arena, &host, &context->run->host, snapshot->totals.topology);
    host.run_id = (char *)context->run->id;
    host.agent_version = IBS_VERSION;
    host.start_unix_nano = context->run->start_wall_ns;
    host.window_nano = current->config.window_ns;
    host.oldest_sequence = range->oldest;
    host.newest_sequence = range->newest;
    host.offers_summaries = is_push;
    add_labels(&arena, &host, &current->config.labels);

    struct frame *frame = arena.failed ? NULL : frame_of_message(&message.base);

    arena_free(&arena);
    config_ref_unref(current);
    snapshot_unref(snapshot);
    return frame;
}

static struct frame *gap_frame(const char *run_id, uint64_t first, uint64_t last)
{
    Ibs__V1__StreamMessage message = IBS__V1__STREAM_MESSAGE__INIT;
    Ibs__V1__Gap gap = IBS__V1__GAP__INIT;

    gap.run_id = (char *)run_id;
    gap.first_sequence = first;
    gap.last_sequence = last;
    message.kind_case = IBS__V1__STREAM_MESSAGE__KIND_GAP;
    message.gap = &gap;
    return frame_of_message(&message.base);
}

static struct frame *next_window(struct cursor *cursor)
{
    struct agent_counters *counters = cursor->context->counters;
    struct publisher_range range;
    struct frame *frame =
        publisher_window(cursor->context->publisher, cursor->next_sequence, &range);

    if (frame) {
        cursor->next_sequence++;
        counters->stream_windows_sent++;
        return frame;
    }
    if (cursor->next_sequence >= range.oldest) {
        cursor->feed.state = range.ended ? FEED_ENDED : FEED_WAITING;
        return NULL;
    }

    frame = gap_frame(cursor->context->run->id, cursor->next_sequence, range.oldest - 1);
    if (!frame) {
        cursor->feed.state = FEED_FAILED;
        return NULL;
    }
    counters->stream_windows_missed += range.oldest - cursor->next_sequence;
    cursor->next_sequence = range.oldest;
    return frame;
}

static struct frame *next_frame(struct cursor *cursor)
{
    const struct push_request *push = &cursor->push;

    if (!push->next_summary)
        return next_window(cursor);

    /* First, since the last minute is sealed before the end. */
    bool has_ended = publisher_range(cursor->context->publisher).ended;
    /* At the end the windows go before a backlog of summaries, which the next run can send. */
    struct frame *frame = has_ended ? NULL : push->next_summary(push->context);

    if (!frame && !push->skips_windows)
        frame = next_window(cursor);
    if (cursor->feed.state == FEED_FAILED)
        return NULL;
    if (!frame && has_ended)
        frame = push->next_summary(push->context);
    cursor->feed.state = has_ended && !frame ? FEED_ENDED : FEED_WAITING;
    return frame;
}

static size_t read_cursor(struct feed *feed, void *bytes, size_t capacity)
{
    struct cursor *cursor = (struct cursor *)feed;
    size_t copied = 0;

    while (copied < capacity) {
        if (!cursor->frame && feed->is_stopped)
            feed->state = FEED_ENDED;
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

static void close_cursor(struct feed *feed)
{
    struct cursor *cursor = (struct cursor *)feed;

    frame_unref(cursor->frame);
    if (cursor->is_counted)
        atomic_fetch_sub(&cursor->context->counters->streams, 1);
    free(cursor);
}

int cursor_open_push(struct feed **out, const struct output_context *context,
                     const struct push_request *request)
{
    uint64_t after = request->after;

    /* The window after the newest is already in the totals just before it is held. */
    if (after > publisher_range(context->publisher).newest + 1)
        return -ERANGE;

    struct cursor *cursor = malloc(sizeof(*cursor));

    if (!cursor)
        return -ENOMEM;
    *cursor = (struct cursor){{.read = read_cursor, .close = close_cursor},
                              context,
                              .next_sequence = after + 1,
                              .push = *request};
    *out = &cursor->feed;
    return 0;
}

int cursor_open(struct feed **out, const struct output_context *context,
                const struct stream_request *request, unsigned stream_limit)
{
    struct publisher_range range = publisher_range(context->publisher);
    uint64_t after = request->has_after ? request->after : range.newest;
    struct feed *feed;

    if (*request->run_id && strcmp(request->run_id, context->run->id) != 0)
        after = 0;

    int err = cursor_open_push(&feed, context, &(struct push_request){.after = after});

    if (err)
        return err;

    struct cursor *cursor = (struct cursor *)feed;

    cursor->is_counted = true;
    if (atomic_fetch_add(&context->counters->streams, 1) >= stream_limit) {
        context->counters->streams_refused++;
        err = -EBUSY;
    } else if (!(cursor->frame = stream_host_frame(context, &range, false))) {
        err = -ENOMEM;
    }
    if (err)
        close_cursor(feed);
    else
        *out = feed;
    return err;
}

void cursor_append(struct feed *feed, struct frame *frame)
{
    ((struct cursor *)feed)->frame = frame;
}
