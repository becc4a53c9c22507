/* Reads a collector's archive one host at a time, so that a fleet needs few descriptors. */
#pragma once

#include "agent/store/archive_folders.h"
#include "agent/store/history.h"

struct archived_host {
    struct archive_folder folder;
    /* These are read when they are first needed. */
    bool is_described;
    char name[HOST_NAME_SIZE];
    int64_t oldest_wall_ns, newest_wall_ns;
};

/* A zeroed one has no host, and stands for no archive. */
struct archive_reader {
    int fd;
    const char *path;
    struct archived_host *hosts;
    size_t count;
};

/* Each function that returns an int gives 0 or a negative errno. A NULL pattern is every host. */

/* It only lists the folder, which stays the caller's. -ENODATA if that has no host. */
int archive_reader_open(struct archive_reader *archive, int folder, const char *path);
void archive_reader_close(struct archive_reader *archive);

/* Calls `visit` for each host that matches and holds something, until that returns other than 0. */
int archive_visit(struct archive_reader *archive, const char *pattern,
                  int (*visit)(void *context, const struct archived_host *host), void *context);
/* Free the history either way. */
int archive_open_host(const struct archive_reader *archive, const struct archived_host *host,
                      struct history **history);

/* As history_span() and history_sum(), over the hosts that match. */
int archive_span(struct archive_reader *archive, const char *pattern, int64_t *oldest_wall_ns,
                 int64_t *newest_wall_ns);
int archive_sum(struct archive_reader *archive, const struct selection *selection,
                struct summary *sum, struct slices *slices);
