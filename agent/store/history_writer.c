#include "agent/store/history_writer.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/base/clock.h"
#include "agent/store/history.h"
#include "agent/store/history_folder.h"

#define MINUTES_STAY_SECONDS (UINT64_C(48) * 3600)
#define TEN_MINUTES_NS (10 * NS_PER_MINUTE)
/* Segments go as a whole, so none takes more than this part of a limit. */
#define SEGMENTS_PER_LIMIT 4
#define ROLL_UP_ROWS 8192

#define FINE (BIT(RESOLUTION_MINUTE) | BIT(RESOLUTION_TEN_MINUTES))
#define ALL (~0U)

struct history_writer {
    const char *path;
    struct history_limits limits;
    struct history_folder folder;
    uint64_t recorded_seconds;
    bool may_append;          /* to the last segment */
    struct summary_head last; /* its latest minute */

    struct history_name dated; /* the segment whose start that is */
    int64_t oldest_wall_ns;
};

struct history_writer *history_writer_new(const char *path)
{
    struct history_writer *writer = malloc(sizeof(*writer));

    if (writer)
        *writer = (struct history_writer){path, .folder = HISTORY_FOLDER_CLOSED};
    return writer;
}

void history_writer_free(struct history_writer *writer)
{
    if (writer)
        history_folder_close(&writer->folder);
    free(writer);
}

static struct segment_files *last_segment(const struct history_writer *writer)
{
    return writer->folder.count ? &writer->folder.segments[writer->folder.count - 1] : NULL;
}

/* Free it either way. */
static int read_segment(struct history **history, const struct history_writer *writer,
                        const struct segment_files *segment)
{
    *history = history_new();
    return *history ? history_add_segment(*history, writer->folder.fd, segment->name) : -ENOMEM;
}

/* The oldest minutes go first, and then the oldest hours. Only segments before `end` can go. */
static int make_room(struct history_writer *writer, uint64_t bytes, const struct segment_files *end)
{
    struct history_folder *folder = &writer->folder;
    int err = 0;

    for (int with_hours = 0; with_hours <= 1; with_hours++)
        for (struct segment_files *segment = folder->segments;
             !err && segment != end && folder->bytes + bytes > writer->limits.max_bytes; segment++)
            if (with_hours || segment_has(segment, BIT(RESOLUTION_HOUR)))
                err = history_folder_remove(folder, segment, with_hours ? ALL : FINE, ALL);
    if (err)
        return err;
    return folder->bytes + bytes > writer->limits.max_bytes ? -EFBIG
                                                            : history_folder_check(folder, bytes);
}

/* The detail goes first, so that counts on disk are the sign of a whole summary. */
static int store(struct history_writer *writer, struct segment_files *segment, uint64_t segment_id,
                 const uint8_t *frames, size_t size)
{
    struct summary_head heads[HALF_COUNT];
    unsigned half = summary_find_halves(heads, frames, size);
    int err = half ? make_room(writer, history_folder_cost(size) + history_folder_cost(0), segment)
                   : -EINVAL;

    while (!err && half--) {
        heads[half].segment = segment_id;
        err = history_folder_append(&writer->folder, segment, frames + (half ? heads->size : 0),
                                    &heads[half]);
    }
    return err;
}

/* From the files, so that it is right after a restart too. */
static int roll_up(struct history_writer *writer, struct segment_files *segment,
                   enum resolution resolution, int64_t start_wall_ns, int64_t length_ns)
{
    struct summary sum = {.row_limit = ROLL_UP_ROWS};
    struct buffer frames = {0};
    struct summary_head head;
    struct history *history;
    int err = read_segment(&history, writer, segment);

    if (!err)
        err = history_roll_up(history, start_wall_ns, start_wall_ns + length_ns, &sum, &head);
    history_free(history);
    if (!err && sum.end_wall_ns) {
        summary_seal(&sum);
        head.resolution = (uint8_t)resolution;
        head.id = (head.segment ^ ((uint64_t)start_wall_ns + resolution)) * HASH_MULTIPLIER;
        for (unsigned half = 0; half < (head.has_detail ? HALF_COUNT : HALF_DETAIL); half++)
            summary_frame_add(&frames, &sum, half, head);
        err = frames.failed ? -ENOMEM
                            : store(writer, segment, head.segment, (const uint8_t *)frames.bytes,
                                    frames.size);
    }
    summary_free(&sum);
    buffer_free(&frames);
    return err;
}

/* A crash may have cut the hour's file, so this makes it anew unless it can be read. */
static int finish_segment(struct history_writer *writer, struct segment_files *segment)
{
    struct history *history;
    int err = read_segment(&history, writer, segment);

    if (!err)
        err = history_check_hour(history);
    history_free(history);
    if (err != -ENODATA)
        return err;
    err = history_folder_remove(&writer->folder, segment, BIT(RESOLUTION_HOUR), ALL);
    return err ? err
               : roll_up(writer, segment, RESOLUTION_HOUR, segment->name.hour_wall_ns, NS_PER_HOUR);
}

static int expire(struct history_writer *writer)
{
    struct history_folder *folder = &writer->folder;
    int err = 0;

    for (size_t i = 0; !err && i + 1 < folder->count; i++) {
        struct segment_files *segment = &folder->segments[i];
        uint64_t age = writer->recorded_seconds - segment->name.recorded_seconds;

        if (age > writer->limits.retention_ns / NS_PER_SECOND)
            err = history_folder_remove(folder, segment, ALL, ALL);
        else if (age > writer->limits.detail_retention_ns / NS_PER_SECOND)
            err = history_folder_remove(folder, segment, ALL, BIT(HALF_DETAIL));
        if (!err && segment_has(segment, FINE) &&
            writer->recorded_seconds - segment[1].name.recorded_seconds >= MINUTES_STAY_SECONDS &&
            finish_segment(writer, segment) == 0)
            err = history_folder_remove(folder, segment, FINE, ALL);
    }
    history_folder_tidy(folder);
    return err;
}

/* An agent that restarts again and again must not make a segment each time. */
static int resume(struct history_writer *writer)
{
    const struct segment_files *segment = last_segment(writer);
    struct history *history = NULL;
    uint64_t seconds = 0;
    int err = segment ? read_segment(&history, writer, segment) : -ENODATA;

    if (!err)
        err = history_last_summary(history, &writer->last, &seconds);
    history_free(history);
    writer->recorded_seconds = segment ? segment->name.recorded_seconds + seconds : 0;
    writer->may_append = !err && !segment_has(segment, BIT(RESOLUTION_HOUR));
    return err == -ENODATA || err == -EBADMSG ? 0 : err;
}

static int prepare(struct history_writer *writer, const struct history_limits *limits)
{
    int err = 0;

    writer->limits = *limits;
    if (writer->folder.fd < 0 && !(err = history_folder_open(&writer->folder, writer->path)) &&
        (err = resume(writer)))
        history_folder_close(&writer->folder);
    /* This comes first, since lower limits may be what a full disk needs. */
    if (!err)
        err = expire(writer);
    return err ? err : make_room(writer, 0, last_segment(writer));
}

/* Unless the cause is plain, someone may have changed or replaced the folder. */
static int note_result(struct history_writer *writer, int err)
{
    if (err && err != -ENOSPC && err != -EDQUOT && err != -EROFS && err != -EFBIG && err != -EACCES)
        history_folder_close(&writer->folder);
    return err;
}

int history_writer_check(struct history_writer *writer, const struct history_limits *limits)
{
    return note_result(writer, prepare(writer, limits));
}

static uint64_t bytes_of(const struct segment_files *segment)
{
    return segment->sizes[RESOLUTION_MINUTE][HALF_COUNTS] +
           segment->sizes[RESOLUTION_MINUTE][HALF_DETAIL];
}

static bool belongs_to_last(const struct history_writer *writer, const struct summary_head *minute)
{
    const struct segment_files *segment = last_segment(writer);
    const struct summary_head *last = &writer->last;
    const struct history_limits *limits = &writer->limits;
    uint64_t shortest_ns = limits->detail_retention_ns < limits->retention_ns && minute->has_detail
                               ? limits->detail_retention_ns
                               : limits->retention_ns;

    return writer->may_append && minute->resolution == RESOLUTION_MINUTE &&
           minute->start_wall_ns >= last->end_wall_ns &&
           minute->end_wall_ns <= segment->name.hour_wall_ns + NS_PER_HOUR &&
           minute->host == last->host && minute->layout == last->layout &&
           minute->has_detail == last->has_detail &&
           writer->recorded_seconds - segment->name.recorded_seconds <
               shortest_ns / NS_PER_SECOND / SEGMENTS_PER_LIMIT &&
           bytes_of(segment) < limits->max_bytes / SEGMENTS_PER_LIMIT;
}

/* A coarser summary that fails costs only speed, and the hour is tried again before its minutes go.
 */
static int choose_segment(struct history_writer *writer, const struct summary_head *minute)
{
    struct segment_files *segment = last_segment(writer);
    int64_t ten_ns = writer->last.start_wall_ns - writer->last.start_wall_ns % TEN_MINUTES_NS;
    bool belongs = belongs_to_last(writer, minute);

    if (writer->may_append && minute->start_wall_ns >= ten_ns + TEN_MINUTES_NS) {
        roll_up(writer, segment, RESOLUTION_TEN_MINUTES, ten_ns, TEN_MINUTES_NS);
        writer->last.start_wall_ns = minute->start_wall_ns;
    }
    if (belongs)
        return 0;
    if (segment && segment_has(segment, FINE))
        finish_segment(writer, segment);
    writer->may_append = false;

    int err = history_folder_add_segment(
        &writer->folder,
        (struct history_name){minute->start_wall_ns - minute->start_wall_ns % NS_PER_HOUR,
                              .recorded_seconds = writer->recorded_seconds});

    if (err)
        return err;
    writer->recorded_seconds = last_segment(writer)->name.recorded_seconds;
    writer->may_append = minute->resolution == RESOLUTION_MINUTE;
    writer->last = *minute;
    writer->last.end_wall_ns = minute->start_wall_ns;
    writer->last.segment = writer->may_append ? minute->id : minute->segment;
    return 0;
}

static int append(struct history_writer *writer, const struct history_limits *limits,
                  const uint8_t *frames, size_t size)
{
    struct summary_head heads[HALF_COUNT];
    int err =
        summary_find_halves(heads, frames, size) && heads->resolution != RESOLUTION_TEN_MINUTES
            ? prepare(writer, limits)
            : -EINVAL;

    /* After max_size has been lowered, the last segment alone may be past it. */
    if (!err || err == -EFBIG)
        err = choose_segment(writer, heads);
    if (!err)
        err = store(writer, last_segment(writer), writer->last.segment, frames, size);
    if (err)
        return err;
    heads->segment = writer->last.segment;
    writer->last = *heads;
    writer->recorded_seconds += summary_head_seconds(heads);
    /* The minute is safe, and the next call will meet any failure of this again. */
    expire(writer);
    return 0;
}

int history_writer_append(struct history_writer *writer, const struct history_limits *limits,
                          const uint8_t *frames, size_t size)
{
    int err = note_result(writer, append(writer, limits, frames, size));

    return err == -ESTALE || err == -ENOENT
               ? note_result(writer, append(writer, limits, frames, size))
               : err;
}

int history_writer_last(struct history_writer *writer, struct history_place *place)
{
    struct summary_head head = {0};
    int err = writer->folder.fd < 0 ? -EBADF : 0;

    for (size_t i = writer->folder.count; !err && !head.id && i-- > 0;) {
        struct history *history;
        uint64_t seconds;

        err = read_segment(&history, writer, &writer->folder.segments[i]);
        if (!err)
            err = history_last_summary(history, &head, &seconds);
        history_free(history);
        err = err == -ENODATA || err == -EBADMSG ? 0 : err;
    }
    *place = (struct history_place){head.id, head.end_wall_ns};
    return err;
}

int history_writer_remove_all(struct history_writer *writer)
{
    int err = 0;

    for (size_t i = 0; !err && i < writer->folder.count; i++)
        err = history_folder_remove(&writer->folder, &writer->folder.segments[i], ALL, ALL);
    history_folder_close(&writer->folder);
    return err;
}

struct history_usage history_writer_usage(struct history_writer *writer)
{
    const struct segment_files *oldest = NULL;
    struct history *history = NULL;
    int64_t newest_ns;

    for (size_t i = 0; i < writer->folder.count; i++) {
        const struct segment_files *segment = &writer->folder.segments[i];

        if (segment_has(segment, ALL) &&
            (!oldest || segment->name.hour_wall_ns < oldest->name.hour_wall_ns))
            oldest = segment;
    }
    if (!oldest)
        writer->oldest_wall_ns = 0;
    else if ((!writer->oldest_wall_ns ||
              oldest->name.recorded_seconds != writer->dated.recorded_seconds) &&
             !read_segment(&history, writer, oldest) &&
             !history_span(history, &writer->oldest_wall_ns, &newest_ns))
        writer->dated = oldest->name;
    history_free(history);
    return (struct history_usage){writer->folder.fd >= 0, writer->folder.bytes,
                                  writer->oldest_wall_ns};
}
