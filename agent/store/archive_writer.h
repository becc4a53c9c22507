/*
 * Keeps a collector's archive: a history for each host. Only a host that is connected takes memory.
 * Safe from any thread.
 */
#pragma once

#include "agent/store/history_writer.h"

struct archive_limits {
    struct history_limits each;
    uint64_t max_hosts;
};

struct archive_writer;
struct archive_host;

/* One agent's right to write. A zeroed one has none. */
struct archive_claim {
    struct archive_writer *archive;
    struct archive_host *host;
    const char *name;
    uint64_t number;
    struct history_place last; /* of all that is on disk */
};

/* Each function that returns an int gives 0 or a negative errno. */

/*
 * Makes the folder if need be. `path` must outlive it. -EWOULDBLOCK if another writer has it, and
 * -ENOTEMPTY if it is one agent's history.
 */
int archive_writer_open(struct archive_writer **out, const char *path,
                        const struct archive_limits *limits);
/* Takes NULL. Release every claim first. */
void archive_writer_close(struct archive_writer *archive);

/*
 * It ends an earlier claim of the same run, whose connection may linger. -EBUSY while another run
 * has that name, and -EMLINK past `max_hosts`.
 */
int archive_claim(struct archive_writer *archive, const char *name, const char *run_id,
                  int64_t now_wall_ns, struct archive_claim *claim);
/*
 * As history_writer_append(). -EBADMSG unless it is a summary of that host, and -EBUSY if a later
 * claim has ended this one.
 */
int archive_append(struct archive_claim *claim, const uint8_t *frames, size_t size);
void archive_release(struct archive_claim *claim);

/*
 * Removes each host that has been silent for the retention. Our clock and the summaries of other
 * hosts must both say so, so that a step of one clock removes nothing.
 */
void archive_expire(struct archive_writer *archive, int64_t now_wall_ns);
