#include "agent/serve/http/worker.h"

#include <malloc.h>

#include "agent/base/clock.h"

#define MAX_WAITING 64

/* Whoever asks without end gets half of one core, and no more. */
static void rest(struct worker *worker, int64_t began_ns)
{
    int64_t end_ns = 2 * clock_now().monotonic_ns - began_ns;
    struct timespec end = {end_ns / NS_PER_SECOND, end_ns % NS_PER_SECOND};

    while (!worker->is_closed &&
           !pthread_cond_clockwait(&worker->changed, &worker->lock, CLOCK_MONOTONIC, &end))
        continue;
}

static void *work(void *context)
{
    struct worker *worker = context;

    pthread_setname_np(pthread_self(), worker->thread_name);
    pthread_mutex_lock(&worker->lock);
    while (!worker->is_closed || worker->waiting_count) {
        struct job *job = TAILQ_FIRST(&worker->waiting);
        int64_t began_ns = clock_now().monotonic_ns;

        if (!job) {
            pthread_cond_wait(&worker->changed, &worker->lock);
            continue;
        }
        TAILQ_REMOVE(&worker->waiting, job, link);
        worker->waiting_count--;
        job->is_done = !worker->is_closed;
        pthread_mutex_unlock(&worker->lock);
        if (job->is_done)
            job->write(worker->output_context, job);
        MHD_resume_connection(job->connection);
        malloc_trim(0); /* a long time takes megabytes to add up */
        pthread_mutex_lock(&worker->lock);
        rest(worker, began_ns);
    }
    pthread_mutex_unlock(&worker->lock);
    return NULL;
}

int worker_open(struct worker *worker, const struct output_context *output_context,
                const char *thread_name)
{
    *worker = (struct worker){output_context, thread_name, .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&worker->waiting);

    int err = -pthread_create(&worker->thread, NULL, work, worker);

    worker->has_thread = !err;
    return err;
}

bool worker_take(struct worker *worker, struct job *job)
{
    pthread_mutex_lock(&worker->lock);

    bool is_taken = !worker->is_closed && worker->waiting_count < MAX_WAITING;

    if (is_taken) {
        MHD_suspend_connection(job->connection);
        TAILQ_INSERT_TAIL(&worker->waiting, job, link);
        worker->waiting_count++;
        pthread_cond_signal(&worker->changed);
    }
    pthread_mutex_unlock(&worker->lock);
    return is_taken;
}

void worker_close(struct worker *worker)
{
    if (!worker->has_thread)
        return;
    pthread_mutex_lock(&worker->lock);
    worker->is_closed = true;
    pthread_cond_signal(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    pthread_join(worker->thread, NULL);
}
