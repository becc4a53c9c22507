/*
 * usage: rewrite_history FOLDER < FRAMES
 * Stores minutes as the agent's helper does: one that fails is tried again. The frames are the
 * counts and the detail of each, in turn.
 */
#include <stdio.h>
#include <stdlib.h>

#include "agent/base/clock.h"
#include "agent/base/frame.h"
#include "agent/base/text.h"
#include "agent/store/history_writer.h"

static uint8_t frames[1 << 20];

int main(int count, char **arguments)
{
    const struct history_limits limits = {3 * NS_PER_HOUR, NS_PER_HOUR, 1 << 30};
    size_t size = fread(frames, 1, sizeof(frames), stdin);
    struct history_writer *writer = NULL;
    int err = count == 2 ? 0 : 1;

    text_init();
    for (size_t at = 0, length, minute = 0; !err && at < size; at += length, minute++) {
        length = frame_length(frames + at);
        length += frame_length(frames + at + length);
        /* As after a restart. */
        if (minute % 7 == 0) {
            history_writer_free(writer);
            writer = NULL;
        }
        while (!writer)
            writer = history_writer_new(arguments[1]);
        if (history_writer_append(writer, &limits, frames + at, length))
            err = history_writer_append(writer, &limits, frames + at, length);
        history_writer_usage(writer);
    }
    history_writer_free(writer);
    return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
