#include "agent/collect/storage/storage.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/base/log.h"
#include "agent/base/wake.h"
#include "agent/privsep/passing.h"

#define RETRY_NS (2 * NS_PER_SECOND)
#define RECHECK_NS (61 * NS_PER_SECOND)
#define FIRST_ANSWER_NS NS_PER_SECOND
#define LAST_ANSWER_NS (10 * NS_PER_SECOND)

struct storage {
    struct storage_plan plan;
    int news;     /* from the minutes, and for the stop */
    int progress; /* tells the main thread of the first answer */
    atomic_bool stopping;
    atomic_int err; /* of the latest request; -EPIPE once the helper has gone */
    pthread_t thread;
};

static struct history_limits limits_now(const struct storage *storage)
{
    struct config_ref *current = current_config_get(storage->plan.current_config);
    const struct config *config = &current->config;
    struct history_limits limits = {config->storage.retention_ns, config->detail.retention_ns,
                                    config->storage.max_bytes};

    config_ref_unref(current);
    return limits;
}

/* A message that could not be sent for now must follow later, or the next would be misread. */
static bool send_piece(const struct storage *storage, const void *bytes, size_t size)
{
    while (!passing_send(storage->plan.helper->socket, bytes, size, -1))
        if ((errno != ENOMEM && errno != ENOBUFS) || usleep(100000))
            return false;
    return true;
}

static bool take_answer(const struct storage *storage, struct writer_answer *answer)
{
    ssize_t size;

    while ((size = recv(storage->plan.helper->socket, answer, sizeof(*answer), 0)) < 0 &&
           (errno == EINTR || errno == ENOMEM))
        continue;
    return size == sizeof(*answer);
}

static int ask(const struct storage *storage, const struct buffer *frames)
{
    const struct writer_request request = {limits_now(storage), frames->size};
    struct storage_state *state = storage->plan.state;
    struct writer_answer answer;

    state->asked_ns = clock_now().monotonic_ns;

    bool is_heard = send_piece(storage, &request, sizeof(request));

    for (size_t at = 0; is_heard && at < frames->size; at += WRITER_PIECE_BYTES)
        is_heard = send_piece(storage, frames->bytes + at,
                              frames->size - at < WRITER_PIECE_BYTES ? frames->size - at
                                                                     : WRITER_PIECE_BYTES);
    is_heard = is_heard && take_answer(storage, &answer);
    state->asked_ns = 0;
    if (!is_heard)
        return -EPIPE;
    state->has_lock = answer.usage.has_lock;
    state->bytes = answer.usage.bytes;
    state->oldest_wall_ns = answer.usage.oldest_wall_ns;
    return answer.err;
}

/* With no minute to store, it only checks the folder. */
static void store_minutes(struct storage *storage)
{
    for (bool is_first = true; is_first || !storage->err; is_first = false) {
        struct buffer frames = {0};
        uint64_t id = minutes_copy_oldest(storage->plan.minutes, &frames);

        if (id || is_first)
            storage->err = frames.failed ? -ENOMEM : ask(storage, &frames);
        buffer_free(&frames);
        if (!id)
            break;
        if (!storage->err)
            minutes_forget(storage->plan.minutes, id);
    }
}

static void *store(void *context)
{
    struct storage *storage = context;
    const char *path = storage->plan.state->path;
    eventfd_t count;

    pthread_setname_np(pthread_self(), "storage");
    send_piece(storage, path, strlen(path));
    store_minutes(storage);
    eventfd_write(storage->progress, 1);
    for (bool is_last = false; !is_last;) {
        if (wake_wait(storage->news,
                      clock_now().monotonic_ns + (storage->err ? RETRY_NS : RECHECK_NS)))
            eventfd_read(storage->news, &count);
        is_last = storage->stopping;
        store_minutes(storage);
    }
    return NULL;
}

static void storage_free(struct storage *storage)
{
    minutes_notify(storage->plan.minutes, -1);
    if (storage->news >= 0)
        close(storage->news);
    if (storage->progress >= 0)
        close(storage->progress);
    free(storage);
}

int storage_start(struct storage **out, const struct storage_plan *plan)
{
    if (!plan->state->path)
        return 0;

    struct storage *storage = malloc(sizeof(*storage));

    if (!storage)
        return -ENOMEM;
    *storage = (struct storage){*plan, eventfd(0, EFD_CLOEXEC), eventfd(0, EFD_CLOEXEC),
                                .err = -EINPROGRESS};
    minutes_notify(plan->minutes, storage->news);

    int err = storage->news < 0 || storage->progress < 0
                  ? -errno
                  : -pthread_create(&storage->thread, NULL, store, storage);

    if (err) {
        storage_free(storage);
        return err;
    }
    wake_wait(storage->progress, clock_now().monotonic_ns + FIRST_ANSWER_NS);
    *out = storage;
    return 0;
}

static const char *reason_for(int err)
{
    if (err == -EACCES || err == -EPERM)
        return "permission";
    return err == -EROFS ? "read_only" : err == -ENOENT ? "missing" : "write_failed";
}

/* A default folder that cannot be used is only `partial`, so that an upgrade raises no alert. */
static struct health health_of(int err, const char *path, bool has_lock)
{
    bool is_usual = strcmp(path, CONFIG_STORAGE_PATH) == 0;

    switch (err) {
    case 0:
        return HEALTH_OK;
    case -EINPROGRESS:
        return health_make(HEALTH_PARTIAL, "starting", "", "%s is being opened", path);
    case -EPIPE:
        return health_make(HEALTH_FAILED, "killed", "restart the agent",
                           "ibs_storage has ended, so minutes stay in memory");
    case -EWOULDBLOCK:
        return health_make(is_usual ? HEALTH_PARTIAL : HEALTH_FAILED, "locked",
                           "stop the other agent, or give each its own storage.path",
                           "another agent writes to %s, so minutes stay in memory", path);
    case -ENOSPC:
    case -EDQUOT:
        return health_make(HEALTH_FAILED, "full", "free some space, or lower storage.max_size",
                           "under 5%% is free where %s is, so minutes stay in memory", path);
    case -EFBIG:
        return health_make(HEALTH_FAILED, "too_small",
                           "raise storage.max_size, or the limit on file sizes",
                           "one minute does not fit in %s", path);
    default:
        return health_make(
            is_usual && (!has_lock || err == -EROFS || err == -EACCES) ? HEALTH_PARTIAL
                                                                       : HEALTH_FAILED,
            reason_for(err),
            "make it a folder that the agent's user may write, or change storage.path",
            "%s: %s, so minutes stay in memory", path, strerror(-err));
    }
}

struct collector_status storage_status(const struct storage *storage, int64_t now_ns)
{
    if (!storage)
        return (struct collector_status){
            "none", health_make(HEALTH_OFF, "disabled", "", "no history is kept on disk")};

    const struct storage_state *state = storage->plan.state;

    return (struct collector_status){
        "folder", storage_is_stalled(state, now_ns)
                      ? health_make(HEALTH_FAILED, "stalled", "look for a disk that hangs",
                                    "%s does not answer, so minutes stay in memory", state->path)
                      : health_of(storage->err, state->path, state->has_lock)};
}

void storage_stop(struct storage *storage)
{
    if (!storage)
        return;

    int64_t deadline_ns = clock_now().wall_ns + LAST_ANSWER_NS;

    storage->stopping = true;
    eventfd_write(storage->news, 1);
    if (pthread_timedjoin_np(
            storage->thread, NULL,
            &(struct timespec){deadline_ns / NS_PER_SECOND, deadline_ns % NS_PER_SECOND})) {
        shutdown(storage->plan.helper->socket, SHUT_RDWR);
        pthread_join(storage->thread, NULL);
    }
    if (storage->err)
        log_at(LOG_WARN, "the minutes that are only in memory end with the agent", "path",
               storage->plan.state->path);
    storage_free(storage);
}
