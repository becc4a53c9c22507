/* Follows one agent over HTTP or gRPC, through every break, on a thread of its own. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/serve/receiver/receiver.h"
#include "config/config.h"
#include "config/url.h"

struct follower {
    struct url url;
    const struct client_tls *tls;
    const char *headers_file;
    bool history_only;
    bool is_for_archive; /* so its thread is archive_follower_run() */
    struct receiver *receiver;
    int done_fd; /* an eventfd, which we add 1 to as the thread ends */
    pthread_t thread;
    bool failed;

    /* Where to start, until `run` knows better. */
    char first_run_id[65];
    bool has_first_after;
    uint64_t first_after;

    struct run *run;
    bool knows_end; /* of the history */
    uint64_t end_sequence;
    uint64_t sequence_seen;
    int64_t progress_ns; /* when a new run or sequence last came */
    char last_failure[128];
    int64_t window_ns;
};

/*
 * Takes the URL, once the settings after it are set. Returns false and says why. One that is not
 * gRPC's also needs fetch_load_library(). Credentials in `url` are overwritten, since `ps` shows
 * our arguments to every user.
 */
bool follower_aim(struct follower *follower, char *url, struct buffer *problem);
/*
 * The thread's function, for a struct follower. It ends when the receiver's `stop_fd` is readable,
 * or by itself.
 */
void *follower_run(void *context);
