#include "agent/collect/replay/player.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/base/wake.h"
#include "agent/collect/replay/queue.h"

/* Samples that are due within this are served together, which spares a wake-up for each. */
#define GRAIN_NS (5 * NS_PER_MS)
/* Between two looks at whether to stop. */
#define ITEMS_PER_TURN 1024

struct player;

/* The sink of one sampler. */
struct track {
    struct player *player;
    struct sampler_counts *counts;
    struct track *older;
};

struct player {
    struct aggregator *aggregator;
    int stop_fd;
    bool stopped;
    struct track *newest_track;
    struct queue queue;
    uint64_t latest_ns; /* of the samples read so far */
    uint64_t origin_ns; /* of the first sample served, and when that was; 0 until then */
    int64_t started_ns;
};

static void serve(const struct queued *item)
{
    struct sample_sink sink = sampler_counts_sink(item->counts);

    if (item->is_sample)
        sink.samples(sink.context, &item->sample, 1);
    else
        sink.coverage(sink.context, item->cpu, &item->coverage);
    queued_release(item);
}

static int64_t due_ns(struct player *player, uint64_t time_ns)
{
    if (!player->origin_ns) {
        player->origin_ns = time_ns;
        player->started_ns = clock_now().monotonic_ns;
    }

    uint64_t offset_ns = time_ns > player->origin_ns ? time_ns - player->origin_ns : 0;

    return player->started_ns + (int64_t)(offset_ns < INT64_MAX / 2 ? offset_ns : INT64_MAX / 2);
}

static bool wait_until(struct player *player, int64_t deadline_ns)
{
    player->stopped = player->stopped || wake_wait(player->stop_fd, deadline_ns);
    return !player->stopped;
}

static void serve_next(struct player *player)
{
    struct queue *queue = &player->queue;

    if (!wait_until(player, due_ns(player, queue->heap[0].time_ns)))
        return;

    int64_t horizon_ns = clock_now().monotonic_ns + GRAIN_NS;

    for (int i = 0;
         i < ITEMS_PER_TURN && queue->count && due_ns(player, queue->heap[0].time_ns) <= horizon_ns;
         i++) {
        serve(&queue->heap[0]);
        queue_pop(queue);
    }
}

static void enqueue(struct player *player, const struct queued *item)
{
    while (!player->stopped && !queue_push(&player->queue, item)) {
        if (!player->queue.count) {
            serve(item);
            return;
        }
        serve_next(player);
    }
    if (player->stopped)
        queued_release(item);
}

static void take_samples(void *context, const struct sample *samples, size_t count)
{
    const struct track *track = context;
    struct player *player = track->player;

    for (size_t i = 0; i < count; i++)
        sampler_counts_add_cpu(track->counts, samples[i].cpu);
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        player->latest_ns = sample->time_ns ? sample->time_ns : player->latest_ns;

        struct queued item = {player->latest_ns, track->counts, true, .sample = *sample};

        item.sample.call_chain = call_chain_copy(sample->call_chain);
        enqueue(player, &item);
    }
}

static void take_coverage(void *context, uint32_t cpu, const struct coverage *coverage)
{
    const struct track *track = context;

    enqueue(track->player, &(struct queued){track->player->latest_ns, track->counts, false, cpu,
                                            .coverage = *coverage});
}

/* The aggregator has had it since the file was first looked at. */
static int keep_topology(void *context, struct topology *topology)
{
    (void)context, (void)topology;
    return 0;
}

static int open_track(void *context, const struct sampler_info *info, struct sample_sink *sink)
{
    struct player *player = context;
    struct track *track = malloc(sizeof(*track));

    if (!track)
        return -ENOMEM;
    *track = (struct track){.player = player, .older = player->newest_track};
    player->newest_track = track;
    *sink = (struct sample_sink){take_samples, take_coverage, track, NULL};

    int err = aggregator_open_recorded_sampler(player->aggregator, info, &track->counts);

    player->stopped |= err != 0;
    return err;
}

/* A large host's recording begins with more of them than the sample queue holds. */
static void take_sideband(void *context, const struct sideband *sideband)
{
    struct player *player = context;

    while (!player->stopped && !aggregator_offer_sideband(player->aggregator, sideband))
        player->stopped = wake_wait(player->stop_fd, clock_now().monotonic_ns + 50 * NS_PER_MS);
}

static bool goes_on(void *context, uint64_t bytes, uint64_t total)
{
    (void)bytes, (void)total;
    return wait_until(context, 0);
}

int player_play(struct recording *recording, int fd, struct aggregator *aggregator, int stop_fd,
                bool with_sideband)
{
    struct player player = {.aggregator = aggregator, .stop_fd = stop_fd};
    struct recording_host host = {.set_topology = keep_topology,
                                  .open_sampler = open_track,
                                  .progress = goes_on,
                                  .context = &player,
                                  .sideband = with_sideband ? take_sideband : NULL};

    lseek(fd, 0, SEEK_SET);

    int err = recording_read(recording, fd, &host);

    while (!player.stopped && player.queue.count)
        serve_next(&player);
    queue_free(&player.queue);
    for (struct track *track = player.newest_track, *older; track; track = older) {
        older = track->older;
        free(track);
    }
    return !err && player.stopped ? -ECANCELED : err;
}
