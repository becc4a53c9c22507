#include "agent/base/log_queue.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "collectors/base/macros.h"

#define PATIENCE_NS (100 * NS_PER_MS)

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool has_thread;
    bool is_behind; /* so nobody waits, until the queue is empty again */
    size_t size;
    atomic_uint_fast64_t dropped;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static char lines[64 * 1024];

/* Not through stdio, whose lock exit() would wait for. */
static bool write_whole(const char *bytes, size_t size)
{
    while (size) {
        ssize_t written = write(STDERR_FILENO, bytes, size);

        if (written >= 0)
            bytes += written, size -= (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

static _Noreturn void *write_lines(void *unused)
{
    (void)unused;
    pthread_setname_np(pthread_self(), "log");
    pthread_mutex_lock(&queue.lock);
    for (;;) {
        while (!queue.size)
            pthread_cond_wait(&queue.changed, &queue.lock);

        size_t size = (size_t)((char *)rawmemchr(lines, '\n') - lines) + 1;

        pthread_mutex_unlock(&queue.lock);
        queue.dropped += !write_whole(lines, size);
        pthread_mutex_lock(&queue.lock);
        queue.size -= size;
        memmove(lines, lines + size, queue.size);
        queue.is_behind &= queue.size > 0;
        pthread_cond_broadcast(&queue.changed);
    }
}

int log_queue_start(void)
{
    pthread_t thread;

    queue.has_thread = true;

    int err = -pthread_create(&thread, NULL, write_lines, NULL);

    if (err)
        queue.has_thread = false;
    else
        pthread_detach(thread);
    return err;
}

static void wait_until_empty(int64_t patience_ns)
{
    int64_t end_ns = clock_now().monotonic_ns + patience_ns;
    struct timespec end = {end_ns / NS_PER_SECOND, end_ns % NS_PER_SECOND};

    while (queue.size &&
           !pthread_cond_clockwait(&queue.changed, &queue.lock, CLOCK_MONOTONIC, &end))
        continue;
    queue.is_behind = queue.size > 0;
}

void log_queue_add(const char *line)
{
    size_t size = strlen(line);

    if (!queue.has_thread) {
        fputs(line, stderr);
        return;
    }
    pthread_mutex_lock(&queue.lock);
    if (size > sizeof(lines) - queue.size) {
        queue.dropped++;
    } else {
        mempcpy(lines + queue.size, line, size);
        queue.size += size;
        pthread_cond_broadcast(&queue.changed);
    }
    if (!queue.is_behind)
        wait_until_empty(PATIENCE_NS);
    pthread_mutex_unlock(&queue.lock);
}

void log_queue_flush(void)
{
    pthread_mutex_lock(&queue.lock);
    wait_until_empty(NS_PER_SECOND);
    pthread_mutex_unlock(&queue.lock);
}

uint64_t log_queue_dropped(void)
{
    return queue.dropped;
}
