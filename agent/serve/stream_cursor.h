/* One client's place in the stream, whatever carries it. It holds one frame at a time. */
#pragma once

#include "agent/serve/output_context.h"

struct stream_request {
    const char *run_id; /* "" means this run */
    bool has_after;
    uint64_t after;
};

enum cursor_state {
    CURSOR_WAITING, /* for the next window */
    CURSOR_ENDED,   /* the agent is stopping, and all has been read */
    CURSOR_FAILED,  /* no memory */
};

struct cursor {
    struct output_context *output_context;
    uint64_t next_sequence;
    struct frame *frame; /* being read, or NULL */
    size_t offset;
    bool is_counted;         /* against the limit on streams */
    bool is_stopped;         /* set it to end after the frame that is being read */
    enum cursor_state state; /* why the last read came up short */
};

/*
 * Returns 0, -EBUSY if `stream_limit` streams are open, -ERANGE if `after` names a window that
 * has not closed yet, or -ENOMEM.
 */
int cursor_open(struct cursor *cursor, struct output_context *output_context,
                const struct stream_request *request, unsigned stream_limit);
/* For a push, which has sent the host itself and is under no limit. Returns 0 or -ERANGE. */
int cursor_open_after(struct cursor *cursor, struct output_context *output_context, uint64_t after);
/* Copies the next bytes of the stream. Fewer than `capacity` means that `state` applies. */
size_t cursor_read(struct cursor *cursor, void *bytes, size_t capacity);
void cursor_close(struct cursor *cursor);
