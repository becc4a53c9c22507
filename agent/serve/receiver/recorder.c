#include "agent/serve/receiver/recorder.h"

#include "agent/wire/saved_stream.h"

static int write_frame(struct output_file *file, int version, const uint8_t *frame, size_t size)
{
    uint8_t header[SAVED_HEADER_SIZE];

    saved_stream_header(header, version);

    int err = file->is_written ? 0 : output_file_write(file, header, sizeof(header));

    return err ? err : output_file_write(file, frame, size);
}

int recorder_write(struct output_file *file, const uint8_t *frame, size_t size)
{
    return write_frame(file, SAVED_VERSION_WINDOWS, frame, size);
}

int recorder_write_summary(struct output_file *file, const uint8_t *frame, size_t size)
{
    return write_frame(file, SAVED_VERSION_SUMMARIES, frame, size);
}
