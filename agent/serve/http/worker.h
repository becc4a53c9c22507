/* Makes slow answers on a thread of its own, one at a time, while their connections are suspended.
 */
#pragma once

#include <microhttpd.h>
#include <pthread.h>
#include <sys/queue.h>

#include "agent/analysis/ranking.h"
#include "agent/serve/output_context.h"

struct job {
    /* The query's texts belong to the connection. */
    void (*write)(struct output_context *output_context, const struct rank_query *query,
                  struct buffer *body);
    struct rank_query query;
    struct MHD_Connection *connection;

    struct buffer body;
    bool is_done;
    TAILQ_ENTRY(job) link;
};

struct worker {
    struct output_context *output_context;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    TAILQ_HEAD(, job) waiting;
    unsigned waiting_count;
    bool is_closed;
};

/* Returns 0 or a negative errno. Close it either way. */
int worker_open(struct worker *worker, struct output_context *output_context);
/* The daemon asks again once the job is done or we stop. False if too many wait, or we stop. */
bool worker_take(struct worker *worker, struct job *job);
/* It must come before the daemons stop, as parking_close() does. */
void worker_close(struct worker *worker);
