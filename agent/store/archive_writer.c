#include "agent/store/archive_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "agent/store/archive_check.h"
#include "agent/store/archive_folders.h"

#define FOLDER_MODE 0750

struct archive_host {
    char name[HOST_NAME_SIZE], run_id[65];
    char *path;
    struct history_writer *writer;
    uint64_t claims; /* the latest is in force */
    unsigned holders;
};

struct archive_writer {
    pthread_mutex_t lock;
    const char *path;
    struct archive_limits limits;
    int fd;
    size_t host_count;
    struct map connected;   /* by the folder's name */
    int64_t latest_wall_ns; /* the end of the summary that came last */
};

static int take_stock(struct archive_writer *archive)
{
    struct archive_folder *folders = NULL;
    struct history_name *names;
    size_t count, strangers;
    int err = history_list(archive->fd, &names, &count, &strangers);

    if (!err)
        err = count ? -ENOTEMPTY : archive_list(archive->fd, &folders, &archive->host_count);
    free(names);
    free(folders);
    /* A collector that was killed may have written what we will now vouch for, and not synced it.
     */
    return err ? err : faccessat(archive->fd, ".", W_OK, 0) || syncfs(archive->fd) ? -errno : 0;
}

int archive_writer_open(struct archive_writer **out, const char *path,
                        const struct archive_limits *limits)
{
    struct archive_writer *archive = malloc(sizeof(*archive));

    if (!archive)
        return -ENOMEM;

    int made = mkdir(path, FOLDER_MODE) || chmod(path, FOLDER_MODE) ? -errno : 0;

    *archive = (struct archive_writer){PTHREAD_MUTEX_INITIALIZER, path, *limits,
                                       .fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};

    int err = archive->fd < 0                         ? (made && made != -EEXIST ? made : -errno)
              : flock(archive->fd, LOCK_EX | LOCK_NB) ? -errno
                                                      : take_stock(archive);

    if (err)
        archive_writer_close(archive);
    else
        *out = archive;
    return err;
}

void archive_writer_close(struct archive_writer *archive)
{
    if (!archive)
        return;
    if (archive->fd >= 0)
        close(archive->fd);
    map_free(&archive->connected);
    free(archive);
}

/* Close it either way. A history that is full still says how far it has come. */
static int open_host(const struct archive_writer *archive, const char *folder,
                     struct archive_host *host, struct history_place *last)
{
    if (!host->path && asprintf(&host->path, "%s/%s", archive->path, folder) < 0)
        host->path = NULL;
    if (!host->path || (!host->writer && !(host->writer = history_writer_new(host->path))))
        return -ENOMEM;

    int err = history_writer_check(host->writer, &archive->limits.each);

    return err && err != -ENOSPC && err != -EFBIG ? err : history_writer_last(host->writer, last);
}

/* A folder that is empty keeps no place. */
static void close_host(struct archive_writer *archive, const char *folder,
                       struct archive_host *host)
{
    history_writer_free(host->writer);
    free(host->path);
    if (unlinkat(archive->fd, folder, AT_REMOVEDIR) == 0 && archive->host_count)
        archive->host_count--;
}

static void expire_host(struct archive_writer *archive, const char *folder, int64_t now_wall_ns)
{
    int64_t retention_ns = (int64_t)archive->limits.each.retention_ns;
    struct archive_host host = {0};
    struct history_place last = {0};
    struct stat status;

    if (map_find(&archive->connected, folder, strlen(folder)) ||
        fstatat(archive->fd, folder, &status, AT_SYMLINK_NOFOLLOW) || !S_ISDIR(status.st_mode) ||
        status.st_mtime >= (now_wall_ns - retention_ns) / NS_PER_SECOND)
        return;
    if (!open_host(archive, folder, &host, &last) &&
        last.end_wall_ns < archive->latest_wall_ns - retention_ns)
        history_writer_remove_all(host.writer);
    close_host(archive, folder, &host);
}

/* It counts anew, since people remove the folders of hosts too. */
static void expire(struct archive_writer *archive, int64_t now_wall_ns)
{
    struct archive_folder *folders;
    size_t count;

    if (archive_list(archive->fd, &folders, &count) == 0)
        archive->host_count = count;
    for (size_t i = 0; i < count; i++)
        expire_host(archive, folders[i].text, now_wall_ns);
    free(folders);
}

void archive_expire(struct archive_writer *archive, int64_t now_wall_ns)
{
    pthread_mutex_lock(&archive->lock);
    expire(archive, now_wall_ns);
    pthread_mutex_unlock(&archive->lock);
}

static int make_place(struct archive_writer *archive, const char *folder, int64_t now_wall_ns)
{
    if (faccessat(archive->fd, folder, F_OK, 0) == 0)
        return 0;
    if (archive->host_count >= archive->limits.max_hosts)
        expire(archive, now_wall_ns);
    if (archive->host_count >= archive->limits.max_hosts)
        return -EMLINK;
    if (mkdirat(archive->fd, folder, FOLDER_MODE))
        return -errno;
    archive->host_count++;
    return fsync(archive->fd) ? -errno : 0;
}

static void release(struct archive_writer *archive, struct archive_host *host)
{
    if (--host->holders)
        return;
    close_host(archive, map_key(host), host);
    map_remove(&archive->connected, host);
}

static int claim_folder(struct archive_claim *claim, const char *folder, const char *name,
                        const char *run_id, int64_t now_wall_ns)
{
    struct archive_writer *archive = claim->archive;
    struct archive_host *host =
        *folder ? map_insert(&archive->connected, folder, strlen(folder), sizeof(*host)) : NULL;

    if (!host)
        return -ENOMEM;
    if (!host->holders++) {
        snprintf(host->name, sizeof(host->name), "%s", name);
        snprintf(host->run_id, sizeof(host->run_id), "%s", run_id);
    }

    int err = strcmp(host->run_id, run_id) != 0 ? -EBUSY : make_place(archive, folder, now_wall_ns);

    if (!err)
        err = open_host(archive, folder, host, &claim->last);
    if (err) {
        release(archive, host);
        return err;
    }
    claim->host = host;
    claim->name = host->name;
    claim->number = ++host->claims;
    return 0;
}

int archive_claim(struct archive_writer *archive, const char *name, const char *run_id,
                  int64_t now_wall_ns, struct archive_claim *claim)
{
    *claim = (struct archive_claim){.archive = archive};
    pthread_mutex_lock(&archive->lock);

    int err = claim_folder(claim, archive_folder_of(name).text, name, run_id, now_wall_ns);

    pthread_mutex_unlock(&archive->lock);
    return err;
}

int archive_append(struct archive_claim *claim, const uint8_t *frames, size_t size)
{
    struct archive_writer *archive = claim->archive;
    struct summary_head head;
    int err = archive_check_summary(claim->name, frames, size, &head);

    if (err || head.id == claim->last.id)
        return err;
    pthread_mutex_lock(&archive->lock);
    err = claim->number == claim->host->claims
              ? history_writer_append(claim->host->writer, &archive->limits.each, frames, size)
              : -EBUSY;
    if (!err) {
        claim->last = (struct history_place){head.id, head.end_wall_ns};
        archive->latest_wall_ns = head.end_wall_ns;
    }
    pthread_mutex_unlock(&archive->lock);
    return err;
}

void archive_release(struct archive_claim *claim)
{
    if (!claim->host)
        return;
    pthread_mutex_lock(&claim->archive->lock);
    release(claim->archive, claim->host);
    pthread_mutex_unlock(&claim->archive->lock);
    claim->host = NULL;
}
