/* Makes slow answers on a thread of its own, one at a time, while their connections are suspended.
 */
#pragma once

#include <microhttpd.h>
#include <pthread.h>
#include <sys/queue.h>

#include "agent/serve/output_context.h"
#include "agent/serve/query/baseline.h"
#include "agent/serve/query/question.h"

struct job {
    void (*write)(const struct output_context *context, struct job *job);
    struct question question; /* its texts belong to the connection */
    struct baseline baseline;
    struct history_page page;
    struct history_place place;
    uint64_t capture; /* if it is not 0, this in place of the minutes */
    bool is_of_latest_windows;
    struct MHD_Connection *connection;
    unsigned status; /* 0 for 200 */

    struct buffer body;
    bool is_done;
    TAILQ_ENTRY(job) link;
};

struct worker {
    const struct output_context *output_context;
    const char *thread_name;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    TAILQ_HEAD(, job) waiting;
    unsigned waiting_count;
    bool is_closed;
};

/* Returns 0 or a negative errno. Close it either way. */
int worker_open(struct worker *worker, const struct output_context *output_context,
                const char *thread_name);
/* The daemon asks again once the job is done or we stop. False if too many wait, or we stop. */
bool worker_take(struct worker *worker, struct job *job);
/* It must come before the daemons stop, as parking_close() does. */
void worker_close(struct worker *worker);
