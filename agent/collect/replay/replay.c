#include "agent/collect/replay/replay.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/base/log.h"
#include "agent/base/wake.h"
#include "agent/collect/attribution/thread.h"
#include "agent/collect/replay/player.h"

/* A file with no times, or a very short one, must not repeat as fast as the CPU allows. */
#define SHORTEST_PASS_NS NS_PER_SECOND

struct replay {
    const char *path;
    int fd;
    bool repeats;
    int stop_fd;
    struct collection *collection;
    struct attribution *attribution;
    pthread_t thread;
    bool has_thread;
    const struct storage *storage;
    pthread_mutex_t lock; /* of the health, and of posting it */
    struct health health;
};

void replay_post_status(struct replay *replay)
{
    const struct collector_status off = {
        "none", health_make(HEALTH_OFF, "replay", "", "a recording is served in its place")};
    struct status status = {0};

    for (size_t i = 0; i < collector_count; i++)
        status_add(&status, collectors[i]->name, off);
    status_add(&status, "topology", off);
    pthread_mutex_lock(&replay->lock);
    status_add(&status, "replay", (struct collector_status){"file", replay->health});
    status_add(&status, "placement", off);
    status_add(&status, "symbols", off);
    status_add(&status, "storage", storage_status(replay->storage, clock_now().monotonic_ns));
    aggregator_set_status(collection_aggregator(replay->collection), &status);
    pthread_mutex_unlock(&replay->lock);
}

static void set_health(struct replay *replay, struct health health)
{
    pthread_mutex_lock(&replay->lock);
    replay->health = health;
    pthread_mutex_unlock(&replay->lock);
    replay_post_status(replay);
}

static const char *cause_of(const struct recording *recording, int err)
{
    return err == -EFBIG ? summary_limit_message : recording->error;
}

static void *play(void *context)
{
    struct replay *replay = context;
    struct recording recording;
    int err = 0;

    pthread_setname_np(pthread_self(), "replay");
    for (bool is_first = true; !err && (is_first || replay->repeats); is_first = false) {
        int64_t earliest_end_ns = clock_now().monotonic_ns + SHORTEST_PASS_NS;

        err = player_play(&recording, replay->fd, collection_aggregator(replay->collection),
                          replay->stop_fd, is_first);
        for (size_t i = 0; is_first && !err && i < recording.warning_count; i++)
            log_at(LOG_WARN, "replay", "file", replay->path, "warning", recording.warnings[i]);
        if (!err && replay->repeats)
            wake_wait(replay->stop_fd, earliest_end_ns);
    }
    if (!err) {
        log_at(LOG_INFO, "the replay has ended; its totals stay", "file", replay->path);
        set_health(replay, health_make(HEALTH_RUNNING, "finished", "", "the recording has ended"));
    } else if (err != -ECANCELED) {
        log_at(LOG_ERROR, "the replay has failed", "file", replay->path, "cause",
               cause_of(&recording, err));
        set_health(replay,
                   health_make(HEALTH_FAILED, "unreadable", "", "%s", cause_of(&recording, err)));
    }
    return NULL;
}

static int take_topology(void *context, struct topology *topology)
{
    *(struct topology **)context = topology_ref(topology);
    return -ECANCELED;
}

static bool goes_on(void *context, uint64_t bytes, uint64_t total)
{
    (void)context, (void)bytes, (void)total;
    return true;
}

/* Reads as far as the first sample. Returns the file's topology, or NULL and why. */
static struct topology *look_at(struct recording *recording, int fd, const char **why)
{
    struct topology *topology = NULL;

    if (lseek(fd, 0, SEEK_SET) < 0) {
        *why = "it is a pipe; save it to a file first";
        return NULL;
    }
    recording_read(recording, fd,
                   &(struct recording_host){
                       .set_topology = take_topology, .progress = goes_on, .context = &topology});
    *why = recording->error;
    if (!topology || recording->format == RECORDING_PERF_DATA)
        return topology;
    *why = "only a perf.data file can be replayed; read this one with `ibs_exporter report`";
    topology_unref(topology);
    return NULL;
}

static int start_playing(struct replay *replay, const struct collect_plan *plan,
                         struct topology *topology)
{
    int err = replay->stop_fd < 0
                  ? -errno
                  : collection_start(&replay->collection, plan->run, plan->publisher,
                                     (int64_t)plan->config->window_ns, topology);

    if (!err)
        err = attribution_start(&replay->attribution, plan, replay->collection);
    if (err)
        return err;
    set_health(replay, HEALTH_OK);
    err = -pthread_create(&replay->thread, NULL, play, replay);
    replay->has_thread = !err;
    return err;
}

struct replay *replay_start(const char *path, int fd, bool repeats, const struct collect_plan *plan)
{
    struct recording recording = {0};
    const char *why;
    struct topology *topology = look_at(&recording, fd, &why);
    struct replay *replay = topology ? malloc(sizeof(*replay)) : NULL;

    plan->run->host.cpu = recording.cpu;
    if (replay)
        *replay = (struct replay){path,
                                  fd,
                                  repeats,
                                  .stop_fd = eventfd(0, EFD_CLOEXEC),
                                  .storage = plan->storage,
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
    if (topology) {
        int err = replay ? start_playing(replay, plan, topology) : -ENOMEM;

        why = err ? strerror(-err) : NULL;
        topology_unref(topology);
    }
    if (!why) {
        log_at(LOG_INFO, "replaying a recording: nothing on this machine is measured", "file",
               path);
        return replay;
    }
    log_at(LOG_ERROR, "cannot replay", "file", path, "cause", why);
    replay_stop(replay);
    return NULL;
}

struct collection *replay_collection(const struct replay *replay)
{
    return replay->collection;
}

void replay_stop(struct replay *replay)
{
    if (!replay)
        return;
    if (replay->has_thread) {
        eventfd_write(replay->stop_fd, 1);
        pthread_join(replay->thread, NULL);
    }
    attribution_stop(replay->attribution);
    collection_stop(replay->collection);
    if (replay->stop_fd >= 0)
        close(replay->stop_fd);
    free(replay);
}
