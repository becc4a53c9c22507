#include "agent/store/archive_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int archive_reader_open(struct archive_reader *archive, int folder, const char *path)
{
    struct archive_folder *folders;
    size_t count;
    int err = archive_list(folder, &folders, &count);
    struct archived_host *hosts = err || !count ? NULL : calloc(count, sizeof(*hosts));
    int fd = hosts ? fcntl(folder, F_DUPFD_CLOEXEC, 0) : -1;

    if (!err && fd < 0)
        err = count ? -errno : -ENODATA;
    for (size_t i = 0; fd >= 0 && i < count; i++)
        hosts[i].folder = folders[i];
    free(folders);
    if (fd < 0)
        free(hosts);
    else
        *archive = (struct archive_reader){fd, path, hosts, count};
    return err;
}

void archive_reader_close(struct archive_reader *archive)
{
    if (archive->count)
        close(archive->fd);
    free(archive->hosts);
    *archive = (struct archive_reader){0};
}

int archive_open_host(const struct archive_reader *archive, const struct archived_host *host,
                      struct history **history)
{
    *history = history_new();
    if (!*history)
        return -ENOMEM;

    int folder = openat(archive->fd, host->folder.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int err = folder < 0 ? -errno : history_add_folder(*history, folder, archive->path);

    /* It may have expired since it was listed, or be about to get its first minute. */
    return err == -ENOENT || err == -ENOTDIR || err == -ENODATA ? 0 : err;
}

/* One whose summaries cannot be read goes by its folder, so that answers still warn of it. */
static int describe(const struct archive_reader *archive, struct archived_host *host)
{
    struct host_info info = {0};
    struct history *history;
    int err = archive_open_host(archive, host, &history);

    if (!err)
        err = history_span(history, &host->oldest_wall_ns, &host->newest_wall_ns);
    if (!err)
        err = history_host(history, &info);
    if (!err || (err == -ENODATA && history_has_files(history)))
        snprintf(host->name, sizeof(host->name), "%s", err ? host->folder.text : info.name);
    history_free(history);
    host->is_described = !err || err == -ENODATA;
    return host->is_described ? 0 : err;
}

int archive_visit(struct archive_reader *archive, const char *pattern,
                  int (*visit)(void *context, const struct archived_host *host), void *context)
{
    /* A plain name gives its folder, so no other host is read. */
    const struct archive_folder only = pattern && !strpbrk(pattern, "*?[")
                                           ? archive_folder_of(pattern)
                                           : (struct archive_folder){0};
    int err = 0;

    for (size_t i = 0; !err && i < archive->count; i++) {
        struct archived_host *host = &archive->hosts[i];

        if (only.text[0] && strcmp(only.text, host->folder.text) != 0)
            continue;
        err = host->is_described ? 0 : describe(archive, host);
        if (!err && (host->name[0] || host->newest_wall_ns) &&
            (only.text[0] || selection_has_host(&(struct selection){.host = pattern}, host->name)))
            err = visit(context, host);
    }
    return err;
}

struct adder {
    struct archive_reader *archive;
    const struct selection *selection;
    struct summary *sum;
    struct slices *slices;
    size_t host_count;
    int64_t oldest_wall_ns, newest_wall_ns;
};

static int add_span(void *context, const struct archived_host *host)
{
    struct adder *adder = context;

    adder->host_count++;
    span_widen(&adder->oldest_wall_ns, &adder->newest_wall_ns, host->oldest_wall_ns,
               host->newest_wall_ns);
    return 0;
}

int archive_span(struct archive_reader *archive, const char *pattern, int64_t *oldest_wall_ns,
                 int64_t *newest_wall_ns)
{
    struct adder adder = {0};
    int err = archive_visit(archive, pattern, add_span, &adder);

    *oldest_wall_ns = adder.oldest_wall_ns;
    *newest_wall_ns = adder.newest_wall_ns;
    return err;
}

static int add_host(void *context, const struct archived_host *host)
{
    const struct adder *adder = context;
    struct notes *notes = &adder->sum->notes, earlier = *notes;
    struct history *history;
    int err = archive_open_host(adder->archive, host, &history);

    notes->warning_count = 0;
    if (!err)
        err = history_sum(history, adder->selection, adder->sum, adder->slices);
    history_free(history);
    earlier.lacks_detail |= notes->lacks_detail;
    for (size_t i = 0; !err && i < notes->warning_count; i++)
        if (!notes_warn(&earlier, "%s%s%s", adder->host_count > 1 ? host->name : "",
                        adder->host_count > 1 ? ": " : "", notes->warnings[i]))
            err = -ENOMEM;
    notes_free(notes);
    *notes = earlier;
    return err;
}

int archive_sum(struct archive_reader *archive, const struct selection *selection,
                struct summary *sum, struct slices *slices)
{
    struct adder adder = {archive, selection, sum, .slices = slices};
    int err = archive_visit(archive, selection->host, add_span, &adder);

    span_widen(&sum->notes.oldest_wall_ns, &sum->notes.newest_wall_ns, adder.oldest_wall_ns,
               adder.newest_wall_ns);
    return err ? err : archive_visit(archive, selection->host, add_host, &adder);
}
