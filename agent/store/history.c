/* The sources of a history, and finding the frames in them. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/store/history_private.h"
#include "agent/wire/saved_stream.h"
#include "collectors/base/array.h"

#define SEARCH_BYTES 65536

struct history *history_new(void)
{
    return calloc(1, sizeof(struct history));
}

void history_free(struct history *history)
{
    if (!history)
        return;
    for (size_t i = 0; i < history->file_count; i++)
        if (history->files[i].folder >= 0 && history->files[i].fd >= 0)
            close(history->files[i].fd);
    for (size_t i = 0; i < history->folder_count; i++)
        close(history->folders[i]);
    for (size_t i = 0; i < history->frame_count; i++)
        frame_unref(history->frames[i].held);
    free(history->folders);
    free(history->files);
    free(history->frames);
    free(history->damages);
    free(history->line);
    summary_free(&history->open_minute);
    free(history);
}

static int add_file(struct history *history, struct history_file file)
{
    struct history_file *added = ARRAY_APPEND(history->files, history->file_count);

    if (added)
        *added = file;
    return added ? 0 : -ENOMEM;
}

int history_add_folder(struct history *history, int folder, const char *path)
{
    int *kept = ARRAY_APPEND(history->folders, history->folder_count);
    struct history_name *names;
    size_t count, strangers;

    if (!kept) {
        close(folder);
        return -ENOMEM;
    }
    *kept = folder;

    int err = history_list(folder, &names, &count, &strangers);

    for (size_t i = 0; !err && i < count; i++)
        err = add_file(history, (struct history_file){path, folder, names[i], .fd = -1});
    free(names);
    return err || count ? err : -ENODATA;
}

bool history_has_files(const struct history *history)
{
    return history->file_count > 0;
}

void history_hold_files(struct history *history)
{
    uint64_t size;

    for (size_t i = 0; i < history->file_count; i++) {
        struct history_file *file = &history->files[i];

        if (file->fd < 0)
            file->fd = history_open_file(file->folder, &file->name, O_RDONLY, &size);
    }
}

int history_add_segment(struct history *history, int folder, struct history_name segment)
{
    int err = 0;

    for (segment.resolution = 0; segment.resolution < RESOLUTION_COUNT; segment.resolution++)
        for (segment.half = 0; !err && segment.half < HALF_COUNT; segment.half++)
            err = add_file(history, (struct history_file){"", folder, segment, .fd = -1});
    return err;
}

int history_add_file(struct history *history, int fd, const char *path)
{
    return add_file(history, (struct history_file){path, -1, .fd = fd});
}

static int add_frame(struct history *history, struct history_frame frame)
{
    struct history_frame *added = ARRAY_APPEND(history->frames, history->frame_count);

    if (added)
        *added = frame;
    return added ? 0 : -ENOMEM;
}

int history_add_frame(struct history *history, struct frame *frame)
{
    struct history_frame place = {.held = frame};
    int err = summary_head_read(&place.head, frame->bytes) ? add_frame(history, place) : -EBADMSG;

    if (!err)
        frame_ref(frame);
    return err;
}

void history_add_open_minute(struct history *history, struct summary *minute,
                             struct summary_head head)
{
    head.start_wall_ns = minute->start_wall_ns;
    head.end_wall_ns = minute->end_wall_ns;
    head.duration_ns = minute->duration_ns;
    head.host = summary_head_host(minute->host.name);
    history->open_minute = *minute;
    history->open_head = head;
    *minute = (struct summary){0};
}

/* A descriptor for give_back(), or a negative errno. */
static int borrow(const struct history_file *file)
{
    uint64_t size;

    return file->fd >= 0 ? file->fd : history_open_file(file->folder, &file->name, O_RDONLY, &size);
}

static void give_back(const struct history_file *file, int fd)
{
    if (fd >= 0 && fd != file->fd)
        close(fd);
}

int history_read_frame(const struct history *history, const struct history_frame *frame,
                       struct buffer *out)
{
    size_t size = frame->head.size;
    char *room = buffer_room(out, size);

    if (!room)
        return -ENOMEM;
    if (frame->held) {
        buffer_add(out, frame->held->bytes, size);
        return 0;
    }

    int fd = borrow(&history->files[frame->file]);
    ssize_t got = fd < 0 ? fd : pread(fd, room, size, (off_t)frame->offset);
    int err = got == (ssize_t)size ? 0 : fd >= 0 && got < 0 ? -errno : fd < 0 ? fd : -EBADMSG;

    give_back(&history->files[frame->file], fd);
    out->size += err ? 0 : size;
    return err == -EIO || err == -ENOENT ? -EBADMSG : err;
}

struct scan {
    struct history *history;
    size_t file;
    int fd;
    uint64_t offset, size;
    int64_t after_wall_ns, end_wall_ns; /* the rest of the file lies between them */
    size_t open_damage;                 /* from this one on, they have no frame after them yet */
};

static int note_damage(struct scan *scan, int err)
{
    struct history_damage *damage =
        ARRAY_APPEND(scan->history->damages, scan->history->damage_count);

    if (damage)
        *damage = (struct history_damage){scan->file, scan->offset, err, scan->after_wall_ns,
                                          scan->end_wall_ns};
    return damage ? 0 : -ENOMEM;
}

static int note_frame(struct scan *scan, const struct summary_head *head)
{
    struct history *history = scan->history;

    for (; scan->open_damage < history->damage_count; scan->open_damage++)
        history->damages[scan->open_damage].end_wall_ns = head->start_wall_ns;
    scan->after_wall_ns = head->end_wall_ns;
    scan->offset += head->size;
    return add_frame(history,
                     (struct history_frame){*head, NULL, scan->file, scan->offset - head->size});
}

/* Moves on to the next head whose checksum is right, or to the end. */
static int skip_damage(struct scan *scan)
{
    uint8_t *bytes = malloc(SEARCH_BYTES);
    struct summary_head head;

    for (scan->offset++; bytes && scan->offset + SUMMARY_HEAD_SIZE <= scan->size;) {
        ssize_t size = pread(scan->fd, bytes, SEARCH_BYTES, (off_t)scan->offset);

        /* A bad block may have good ones after it. */
        if (size < SUMMARY_HEAD_SIZE)
            scan->offset += SEARCH_BYTES;
        for (ssize_t at = 0; at + SUMMARY_HEAD_SIZE <= size; at++, scan->offset++) {
            if (summary_head_read(&head, bytes + at)) {
                free(bytes);
                return 0;
            }
        }
    }
    scan->offset = scan->size;
    free(bytes);
    return bytes ? 0 : -ENOMEM;
}

static int scan_frame(struct scan *scan, bool may_have_windows)
{
    uint8_t bytes[SUMMARY_HEAD_SIZE] = {0};
    ssize_t size = pread(scan->fd, bytes, sizeof(bytes), (off_t)scan->offset);
    uint64_t left = scan->size - scan->offset, length = frame_length(bytes);
    long version = saved_stream_version(bytes, sizeof(bytes));
    struct summary_head head;

    if (size < 0 && errno != EIO)
        return -errno;

    bool is_summary = summary_head_read(&head, bytes);

    if (is_summary && length <= left)
        return note_frame(scan, &head);
    if (length <= left &&
        (version == SAVED_VERSION_SUMMARIES
             ? length == SAVED_HEADER_SIZE
             : version <= SAVED_VERSION_WINDOWS && may_have_windows && length > FRAME_HEADER_SIZE &&
                   !(bytes[0] & ~FRAME_FLAG_TRAILERS))) {
        scan->offset += length;
        return 0;
    }

    int cause = version > SAVED_VERSION_SUMMARIES        ? -EPROTO
                : is_summary || left < SUMMARY_HEAD_SIZE ? -EPIPE
                                                         : -EBADMSG;
    int err = note_damage(scan, cause);

    if (cause == -EPROTO)
        scan->offset = scan->size;
    return err ? err : skip_damage(scan);
}

static int index_file(struct history *history, size_t index)
{
    struct history_file *file = &history->files[index];
    bool is_alone = file->folder < 0;
    struct scan scan = {history,
                        index,
                        borrow(file),
                        .after_wall_ns = is_alone ? INT64_MIN : file->name.hour_wall_ns,
                        .end_wall_ns = is_alone ? INT64_MAX : file->name.hour_wall_ns + NS_PER_HOUR,
                        history->damage_count};
    struct stat status;

    file->is_indexed = true;
    /* It has expired since it was listed, or is no regular file. */
    if (scan.fd == -ENOENT || scan.fd == -EINVAL)
        return 0;
    if (scan.fd < 0)
        return scan.fd == -EACCES || scan.fd == -EIO ? note_damage(&scan, scan.fd) : scan.fd;

    int err = fstat(scan.fd, &status) ? -errno : 0;

    scan.size = err ? 0 : (uint64_t)status.st_size;
    while (!err && scan.offset < scan.size)
        err = scan_frame(&scan, is_alone);
    give_back(file, scan.fd);
    return err;
}

int history_index(struct history *history, int64_t start_wall_ns, int64_t end_wall_ns)
{
    int err = 0;

    for (size_t i = 0; !err && i < history->file_count; i++) {
        const struct history_file *file = &history->files[i];

        if (!file->is_indexed &&
            (file->folder < 0 || (file->name.hour_wall_ns < end_wall_ns &&
                                  file->name.hour_wall_ns + NS_PER_HOUR > start_wall_ns)))
            err = index_file(history, i);
    }
    return err;
}

int history_span(struct history *history, int64_t *oldest_wall_ns, int64_t *newest_wall_ns)
{
    int64_t first_ns = INT64_MAX - 1, last_ns = 0;

    for (size_t i = 0; i < history->file_count; i++) {
        const struct history_file *file = &history->files[i];

        if (file->folder >= 0 && file->name.hour_wall_ns < first_ns)
            first_ns = file->name.hour_wall_ns;
        if (file->name.hour_wall_ns > last_ns)
            last_ns = file->name.hour_wall_ns;
    }

    int err = history_index(history, first_ns, first_ns + 1);

    if (!err)
        err = history_index(history, last_ns, last_ns + 1);
    /* If the files at either end are of no use, only reading all can tell. */
    if (!err && history->damage_count)
        err = history_index(history, INT64_MIN, INT64_MAX);
    *oldest_wall_ns = history->open_head.start_wall_ns;
    *newest_wall_ns = history->open_head.end_wall_ns;
    for (size_t i = 0; i < history->frame_count; i++)
        if (history->frames[i].head.half == HALF_COUNTS)
            span_widen(oldest_wall_ns, newest_wall_ns, history->frames[i].head.start_wall_ns,
                       history->frames[i].head.end_wall_ns);
    return err;
}

bool history_has_time(struct history *history, const char *host, int64_t wall_ns)
{
    uint32_t checksum = summary_head_host(host);

    history_index(history, wall_ns, wall_ns + (wall_ns < INT64_MAX));
    /* Windows come in order, so the last hit is the likeliest. */
    for (size_t i = 0; i < history->frame_count; i++) {
        size_t at = (history->last_hit + i) % history->frame_count;
        const struct summary_head *head = &history->frames[at].head;

        if (head->host == checksum && head->half == HALF_COUNTS && head->start_wall_ns <= wall_ns &&
            wall_ns < head->end_wall_ns) {
            history->last_hit = at;
            return true;
        }
    }
    return false;
}

int history_last_summary(struct history *history, struct summary_head *head, uint64_t *seconds)
{
    int err = history_index(history, INT64_MIN, INT64_MAX);

    *seconds = 0;
    /* history_add_segment() has put the minutes first. */
    for (size_t i = 0; i < history->frame_count; i++) {
        const struct summary_head *one = &history->frames[i].head;

        if (one->half == HALF_COUNTS && (one->resolution == RESOLUTION_MINUTE ||
                                         (one->resolution == RESOLUTION_HOUR && !*seconds))) {
            *head = *one;
            *seconds += summary_head_seconds(one);
        }
    }
    if (!err && history->damage_count)
        return -EBADMSG;
    return err || *seconds ? err : -ENODATA;
}

int history_host(struct history *history, struct host_info *host)
{
    int err = -EBADMSG;

    for (size_t i = 0; err == -EBADMSG && i < history->frame_count; i++) {
        struct summary half = {0};
        struct buffer bytes = {0};

        if (history->frames[i].head.half != HALF_COUNTS)
            continue;
        err = history_read_frame(history, &history->frames[i], &bytes);
        if (!err)
            err = summary_frame_decode(&half, (const uint8_t *)bytes.bytes, bytes.size, 0);
        if (!err)
            *host = half.host;
        summary_free(&half);
        buffer_free(&bytes);
    }
    return err == -EBADMSG ? -ENODATA : err;
}

bool history_warn_of(const struct history *history, const struct history_damage *damage,
                     struct notes *notes)
{
    const struct history_file *file = &history->files[damage->file];
    char name[HISTORY_NAME_SIZE], cause[96], lost[160] = "what it held there";
    const char *shown = file->folder < 0 ? file->path : history_name_format(&file->name, name);

    if (damage->err == -EPROTO)
        return notes_warn(
            notes, "%s is of a newer version, and is left out; use a newer ibs_exporter.", shown);
    if (damage->err == -EBADMSG || damage->err == -EPIPE)
        snprintf(cause, sizeof(cause), "is %s at byte %" PRIu64,
                 damage->err == -EPIPE ? "cut" : "damaged", damage->offset);
    else
        snprintf(cause, sizeof(cause), "cannot be read (%s)", strerror(-damage->err));
    if (damage->start_wall_ns >= 0 && damage->end_wall_ns < INT64_MAX &&
        damage->start_wall_ns < damage->end_wall_ns)
        snprintf(lost, sizeof(lost), "what it held of %s",
                 clock_span(damage->start_wall_ns, damage->end_wall_ns).text);
    return notes_warn(notes, "%s %s, so %s is left out.", shown, cause, lost);
}
