/* One client's place in the stream, whatever carries it. It holds one frame at a time. */
#pragma once

#include "agent/base/feed.h"
#include "agent/serve/output_context.h"

struct stream_request {
    const char *run_id; /* "" means this run */
    bool has_after;
    uint64_t after;
};

/*
 * Returns 0, -EBUSY if `stream_limit` streams are open, -ERANGE if `after` names a window that
 * has not closed yet, or -ENOMEM. The feed ends when the agent stops.
 */
int cursor_open(struct feed **out, const struct output_context *context,
                const struct stream_request *request, unsigned stream_limit);

struct push_request {
    uint64_t after;
    /* May be NULL. It gives a message to send between two windows, or NULL. */
    struct frame *(*next_summary)(void *context);
    void *context;
    bool skips_windows; /* only with those */
};

/* The same for a push, which has sent the host itself and is under no limit. */
int cursor_open_push(struct feed **out, const struct output_context *context,
                     const struct push_request *request);

/* Has a feed that has ended give one more frame, which it takes over. */
void cursor_append(struct feed *feed, struct frame *frame);

/* The message that opens every stream. NULL if there is no memory. */
struct frame *stream_host_frame(const struct output_context *context,
                                const struct publisher_range *range, bool is_push);
