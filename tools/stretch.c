/*
 * usage: stretch FILE... > STREAM
 * For the demo: each of these minutes was recorded in a few seconds. This makes it a whole one, and
 * leaves its samples as they are.
 */
#include <stdio.h>
#include <stdlib.h>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/wire/saved_stream.h"
#include "agent/wire/summary_frame.h"

static void stretch(struct summary *summary, int64_t start_ns)
{
    summary->start_wall_ns = start_ns;
    summary->end_wall_ns = start_ns + NS_PER_MINUTE;
    summary->duration_ns = NS_PER_MINUTE;
    for (size_t i = 0; i < summary->sampler_count; i++) {
        struct sampler_summary *sampler = &summary->samplers[i];

        sampler->start_wall_ns = summary->start_wall_ns;
        sampler->end_wall_ns = summary->end_wall_ns;
        sampler->time.wanted_ns = sampler->time.sampled_ns = NS_PER_MINUTE;
    }
}

/* A half that is encoded again must have the times of the whole, which its head gives. */
static bool add_file(struct buffer *out, const char *path)
{
    struct buffer file = {0};
    struct summary_head head;
    bool is_whole = buffer_add_file(&file, path, SIZE_MAX / 2) == 0;

    for (size_t at = SAVED_HEADER_SIZE; is_whole && at < file.size; at += head.size) {
        const uint8_t *frame = (const uint8_t *)file.bytes + at;
        struct summary half = {0};

        is_whole = summary_head_read(&head, frame) &&
                   summary_frame_decode(&half, frame, head.size, RANK_ALL_TABLES) == 0;
        if (is_whole) {
            stretch(&half, head.start_wall_ns - head.start_wall_ns % NS_PER_MINUTE);
            summary_frame_add(out, &half, head.half, head);
        }
        summary_free(&half);
    }
    buffer_free(&file);
    return is_whole;
}

int main(int count, char **arguments)
{
    uint8_t header[SAVED_HEADER_SIZE];
    struct buffer out = {0};
    bool is_whole = true;

    text_init();
    saved_stream_header(header, SAVED_VERSION_SUMMARIES);
    buffer_add(&out, header, sizeof(header));
    for (int i = 1; is_whole && i < count; i++)
        is_whole = add_file(&out, arguments[i]);
    is_whole = is_whole && !out.failed && fwrite(out.bytes, 1, out.size, stdout) == out.size;
    buffer_free(&out);
    return is_whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
