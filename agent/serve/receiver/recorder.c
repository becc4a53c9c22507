#include "agent/serve/receiver/recorder.h"

#include <errno.h>

#include "agent/base/frame.h"
#include "agent/wire/saved_stream.h"

static int write_header(struct output_file *file)
{
    char text[32];
    int length = snprintf(text, sizeof(text), SAVED_STREAM_KEY "%d\r\n", SAVED_STREAM_VERSION);
    struct frame *first = frame_of_bytes(FRAME_FLAG_TRAILERS, text, (size_t)length);
    int err = first ? output_file_write(file, first->bytes, first->size) : -ENOMEM;

    frame_unref(first);
    return err;
}

int recorder_write(struct output_file *file, const uint8_t *frame, size_t size)
{
    int err = file->is_written ? 0 : write_header(file);

    return err ? err : output_file_write(file, frame, size);
}
