#include "agent/store/history_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/wire/saved_stream.h"
#include "collectors/base/array.h"

#define FOLDER_MODE 0750

#define BLOCK_BYTES 4096
#define RESERVE_ONE_IN 20

static uint64_t in_blocks(uint64_t size)
{
    return (size + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

uint64_t history_folder_cost(size_t size)
{
    return in_blocks(SAVED_HEADER_SIZE + size);
}

static void note_size(struct history_folder *folder, struct segment_files *segment,
                      const struct history_name *name, bool is_there, uint64_t size)
{
    uint64_t *known = &segment->sizes[name->resolution][name->half];

    folder->bytes += in_blocks(size) - in_blocks(*known);
    segment->is_there[name->resolution][name->half] = is_there;
    *known = size;
}

/* Returns 1 if it starts as ours do, however soon it was cut, or 0, or a negative errno. */
static int is_ours(int folder, const struct history_name *name, uint64_t *size)
{
    uint8_t ours[SAVED_HEADER_SIZE], start[SAVED_HEADER_SIZE];
    int fd = history_open_file(folder, name, O_RDONLY, size);

    if (fd < 0)
        return fd == -ENOMEM || fd == -EMFILE || fd == -ENFILE ? fd : 0;

    ssize_t got = pread(fd, start, sizeof(start), 0);
    int err = got < 0 && errno != EIO ? -errno : 0;

    close(fd);
    saved_stream_header(ours, SAVED_VERSION_SUMMARIES);
    return err ? err : got >= 0 && memcmp(start, ours, (size_t)got) == 0;
}

static int note_file(struct history_folder *folder, const struct history_name *name)
{
    struct segment_files *last = folder->count ? &folder->segments[folder->count - 1] : NULL;
    uint64_t size = 0;
    int result = is_ours(folder->fd, name, &size);

    if (result <= 0)
        return result;
    if (!last || last->name.recorded_seconds != name->recorded_seconds ||
        last->name.hour_wall_ns != name->hour_wall_ns) {
        if (!(last = ARRAY_APPEND(folder->segments, folder->count)))
            return -ENOMEM;
        last->name = *name;
    }
    note_size(folder, last, name, true, size);
    return 0;
}

static int take_stock(struct history_folder *folder)
{
    struct history_name *names;
    size_t count, strangers;
    struct stat status;
    int err = history_list(folder->fd, &names, &count, &strangers);

    for (size_t i = 0; !err && i < count; i++)
        err = note_file(folder, &names[i]);
    free(names);
    /* Another mode might break whoever else uses the folder. */
    if (!err && !strangers && fstat(folder->fd, &status) == 0 && !(status.st_mode & S_ISVTX) &&
        (status.st_mode & ACCESSPERMS) != FOLDER_MODE)
        fchmod(folder->fd, FOLDER_MODE | (status.st_mode & S_ISGID));
    return err;
}

int history_folder_open(struct history_folder *folder, const char *path)
{
    int made = mkdir(path, FOLDER_MODE) && errno != EEXIST ? -errno : 0;

    *folder = (struct history_folder){.fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (folder->fd < 0)
        return made ? made : -errno;

    int err = flock(folder->fd, LOCK_EX | LOCK_NB) ? -errno : take_stock(folder);

    if (err)
        history_folder_close(folder);
    return err;
}

void history_folder_close(struct history_folder *folder)
{
    if (folder->fd >= 0)
        close(folder->fd);
    free(folder->segments);
    *folder = HISTORY_FOLDER_CLOSED;
}

int history_folder_check(const struct history_folder *folder, uint64_t bytes)
{
    struct statvfs disk;

    if (faccessat(folder->fd, ".", W_OK, 0) || fstatvfs(folder->fd, &disk))
        return -errno;
    /* Some file systems do not tell their size. */
    return disk.f_blocks && disk.f_frsize &&
                   disk.f_bavail <
                       disk.f_blocks / RESERVE_ONE_IN + (bytes + disk.f_frsize - 1) / disk.f_frsize
               ? -ENOSPC
               : 0;
}

static bool is_taken(const struct history_folder *folder, struct history_name name)
{
    char text[HISTORY_NAME_SIZE];
    struct stat status;

    for (name.resolution = 0; name.resolution < RESOLUTION_COUNT; name.resolution++)
        for (name.half = 0; name.half < HALF_COUNT; name.half++)
            if (!fstatat(folder->fd, history_name_format(&name, text), &status,
                         AT_SYMLINK_NOFOLLOW))
                return true;
    return false;
}

int history_folder_add_segment(struct history_folder *folder, struct history_name name)
{
    struct segment_files *segment = ARRAY_APPEND(folder->segments, folder->count);

    if (!segment)
        return -ENOMEM;
    if (folder->count > 1 && name.recorded_seconds <= segment[-1].name.recorded_seconds)
        name.recorded_seconds = segment[-1].name.recorded_seconds + 1;
    while (is_taken(folder, name))
        name.recorded_seconds++;
    segment->name = name;
    return 0;
}

static int write_frame(int fd, bool is_new, const uint8_t *frame, const struct summary_head *head)
{
    uint8_t header[SAVED_HEADER_SIZE], start[SUMMARY_HEAD_SIZE];
    const struct iovec pieces[] = {{header, is_new ? sizeof(header) : 0},
                                   {start, sizeof(start)},
                                   {(void *)(frame + sizeof(start)), head->size - sizeof(start)}};

    saved_stream_header(header, SAVED_VERSION_SUMMARIES);
    summary_head_write(start, head);
    if (is_new && fchmod(fd, HISTORY_FILE_MODE))
        return -errno;

    ssize_t written = writev(fd, pieces, ARRAY_LENGTH(pieces));

    if (written >= 0 && (size_t)written < pieces[0].iov_len + head->size)
        return -ENOSPC;
    return written < 0 || fdatasync(fd) ? -errno : 0;
}

int history_folder_append(struct history_folder *folder, struct segment_files *segment,
                          const uint8_t *frame, const struct summary_head *head)
{
    struct history_name name = segment->name;
    bool is_new = !segment->is_there[head->resolution][head->half];
    uint64_t known = segment->sizes[head->resolution][head->half], size = 0;

    name.resolution = head->resolution;
    name.half = head->half;

    int fd = history_open_file(folder->fd, &name,
                               O_WRONLY | O_APPEND | (is_new ? O_CREAT | O_EXCL : 0), &size);

    if (fd < 0)
        return fd == -EEXIST || fd == -ENOENT || fd == -EINVAL ? -ESTALE : fd;

    int err = size == known ? write_frame(fd, !size, frame, head) : -ESTALE;

    if (!err && is_new && fsync(folder->fd))
        err = -errno;
    if (!err)
        size += (size ? 0 : SAVED_HEADER_SIZE) + head->size;
    else if (size == known && ftruncate(fd, (off_t)size))
        err = err == -ENOSPC ? -ESTALE : err;
    close(fd);
    note_size(folder, segment, &name, true, size);
    if (err && is_new)
        history_folder_remove(folder, segment, BIT(name.resolution), BIT(name.half));
    return err;
}

int history_folder_remove(struct history_folder *folder, struct segment_files *segment,
                          unsigned resolutions, unsigned halves)
{
    struct history_name name = segment->name;
    char text[HISTORY_NAME_SIZE];

    /* The finest go first, so that what a crash leaves is still whole. */
    for (name.resolution = 0; name.resolution < RESOLUTION_COUNT; name.resolution++) {
        for (name.half = 0; name.half < HALF_COUNT; name.half++) {
            if (!(resolutions & BIT(name.resolution)) || !(halves & BIT(name.half)) ||
                !segment->is_there[name.resolution][name.half])
                continue;

            uint64_t size;
            int result = is_ours(folder->fd, &name, &size);

            if (result < 0)
                return result;
            if (result && unlinkat(folder->fd, history_name_format(&name, text), 0))
                return -errno;
            note_size(folder, segment, &name, false, 0);
        }
    }
    return 0;
}

bool segment_has(const struct segment_files *segment, unsigned resolutions)
{
    bool has_any = false;

    for (unsigned resolution = 0; resolution < RESOLUTION_COUNT; resolution++)
        has_any |= (resolutions & BIT(resolution)) && (segment->is_there[resolution][HALF_COUNTS] ||
                                                       segment->is_there[resolution][HALF_DETAIL]);
    return has_any;
}

void history_folder_tidy(struct history_folder *folder)
{
    size_t kept = 0;

    for (size_t i = 0; i < folder->count; i++)
        if ((i + 1 == folder->count || segment_has(&folder->segments[i], ~0U)) && kept++ < i)
            folder->segments[kept - 1] = folder->segments[i];
    folder->count = kept;
}
