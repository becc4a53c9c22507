#include "agent/store/minutes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEALED_ROWS 512
#define FEWEST_ROWS 8
#define CAPTURE_LAPSES_NS (10 * NS_PER_SECOND)
#define SWEEP_EVERY_BYTES ((size_t)256 * 1024)

struct ranks *ranks_new(int64_t retention_ns, size_t max_bytes, size_t row_limit)
{
    struct ranks *ranks = calloc(1, sizeof(*ranks));

    if (ranks) {
        ranks->retention_ns = retention_ns;
        ranks->max_bytes = max_bytes;
        ranks->row_limit = row_limit;
        pthread_mutex_init(&ranks->lock, NULL);
    }
    return ranks;
}

void ranks_set_limits(struct ranks *ranks, int64_t retention_ns, size_t max_bytes)
{
    pthread_mutex_lock(&ranks->lock);
    ranks->retention_ns = retention_ns;
    ranks->max_bytes = max_bytes;
    pthread_mutex_unlock(&ranks->lock);
}

void ranks_free(struct ranks *ranks)
{
    if (!ranks)
        return;
    while (ranks->count)
        period_free(&ranks->periods[--ranks->count]);
    free(ranks->periods);
    pool_sweep(&ranks->pool);
    pthread_mutex_destroy(&ranks->lock);
    free(ranks);
}

/* NULL if there is no memory. */
static struct period *open_period(struct ranks *ranks, int64_t start_wall_ns, uint64_t capture,
                                  const struct sampler_info *info)
{
    for (size_t i = ranks->count; i--;) {
        struct period *period = &ranks->periods[i];

        if (period->start_wall_ns == start_wall_ns && period->capture == capture &&
            !period->is_sealed && period->measures == info->measures &&
            strcmp(period->sampler, info->name) == 0)
            return period;
    }

    struct period *periods = reallocarray(ranks->periods, ranks->count + 1, sizeof(*periods));

    if (!periods)
        return NULL;
    ranks->periods = periods;

    struct period *period = &periods[ranks->count++];

    period_init(period, info, ranks->row_limit);
    period->start_wall_ns = start_wall_ns;
    period->capture = capture;
    return period;
}

static int64_t minute_of(struct rank_time time)
{
    return time.wall_ns - time.wall_ns % NS_PER_MINUTE;
}

/* The minute's period for index 0, and then those of the captures. NULL where there is none. */
static struct period *taker(struct ranks *ranks, size_t index, struct rank_time time,
                            const struct sampler_info *info)
{
    const struct capture *capture = index ? &ranks->captures[index - 1] : NULL;

    if (!capture)
        return open_period(ranks, minute_of(time), 0, info);
    return capture->id && time.monotonic_ns <= capture->end_ns
               ? open_period(ranks, capture->start_wall_ns, capture->id, info)
               : NULL;
}

static const char *add_title(struct pool *pool, const struct group_name *group)
{
    char title[256];

    if (group->pod_name[0])
        snprintf(title, sizeof(title), "%s/%s", group->pod_namespace, group->pod_name);
    else if (group->slurm_job[0])
        snprintf(title, sizeof(title), "job %s", group->slurm_job);
    else if (group->vm[0])
        snprintf(title, sizeof(title), "vm %s", group->vm);
    else
        return NULL;
    return pool_add(pool, title);
}

struct topk_key ranks_key_of(struct ranks *ranks, const struct group_name *group)
{
    pthread_mutex_lock(&ranks->lock);

    struct topk_key key = {.group = pool_add(&ranks->pool, group->label),
                           .title = add_title(&ranks->pool, group)};

    pthread_mutex_unlock(&ranks->lock);
    return key;
}

void ranks_add(struct ranks *ranks, struct rank_time time, const struct sampler_info *info,
               const struct queued_samples *queued_samples, const struct topk_key *group,
               const struct sample *sample, const struct code_location *where)
{
    struct pool *pool = &ranks->pool;
    struct topk_key who = *group;

    pthread_mutex_lock(&ranks->lock);
    if (where)
        who = (struct topk_key){who.group,
                                who.title,
                                pool_add(pool, where->process),
                                pool_add(pool, where->symbol),
                                pool_add(pool, where->object),
                                .pid = sample->pid};
    for (size_t i = 0; i <= RANKS_MAX_CAPTURES; i++) {
        struct period *period = taker(ranks, i, time, info);

        if (period)
            period_add(period, queued_samples, sample, &who);
    }
    pthread_mutex_unlock(&ranks->lock);
}

void ranks_lose(struct ranks *ranks, struct rank_time time, const struct sampler_info *info,
                double weight)
{
    pthread_mutex_lock(&ranks->lock);
    for (size_t i = 0; i <= RANKS_MAX_CAPTURES; i++) {
        struct period *period = taker(ranks, i, time, info);

        if (period) {
            period->total += weight;
            period->lost += weight;
        }
    }
    pthread_mutex_unlock(&ranks->lock);
}

static void drop_period(struct ranks *ranks, size_t index)
{
    period_free(&ranks->periods[index]);
    memmove(&ranks->periods[index], &ranks->periods[index + 1],
            (--ranks->count - index) * sizeof(*ranks->periods));
}

static void sweep_texts(struct ranks *ranks)
{
    for (size_t i = 0; i < ranks->count; i++)
        for (size_t table = 0; table < RANK_TABLE_COUNT; table++)
            topk_mark_texts(&ranks->periods[i].tables[table]);
    pool_sweep(&ranks->pool);
    ranks->swept_bytes = ranks->pool.bytes;
}

/* Old minutes lose their small rows before any minute goes. Their texts shrink in proportion. */
static void keep_to_size(struct ranks *ranks)
{
    size_t bytes = 0;

    for (size_t i = 0; i < ranks->count; i++)
        bytes += ranks->periods[i].is_sealed ? period_bytes(&ranks->periods[i]) : 0;

    size_t allowed = (size_t)((double)ranks->max_bytes * (double)bytes /
                              (double)(bytes + ranks->pool.bytes + 1));

    for (size_t i = 0; bytes > allowed && i < ranks->count; i++) {
        struct period *period = &ranks->periods[i];

        while (bytes > allowed && period->is_sealed && period_longest_table(period) > FEWEST_ROWS) {
            size_t half = period_longest_table(period) / 2;

            bytes -= period_bytes(period);
            period_seal(period, half > FEWEST_ROWS ? half : FEWEST_ROWS);
            bytes += period_bytes(period);
        }
    }
    while (bytes > allowed && ranks->count && ranks->periods[0].is_sealed) {
        bytes -= period_bytes(&ranks->periods[0]);
        drop_period(ranks, 0);
    }
}

static void end_capture(struct ranks *ranks, struct capture *capture)
{
    for (size_t i = ranks->count; i--;)
        if (ranks->periods[i].capture == capture->id)
            drop_period(ranks, i);
    capture->id = 0;
}

void ranks_tidy(struct ranks *ranks, struct rank_time time)
{
    bool has_sealed = false;

    pthread_mutex_lock(&ranks->lock);
    for (struct capture *capture = ranks->captures; capture < ranks->captures + RANKS_MAX_CAPTURES;
         capture++)
        if (capture->id && time.monotonic_ns > capture->end_ns + CAPTURE_LAPSES_NS)
            end_capture(ranks, capture);
    for (size_t i = ranks->count; i--;) {
        struct period *period = &ranks->periods[i];

        if (period->capture || period->start_wall_ns == minute_of(time))
            continue;
        if (period->start_wall_ns + NS_PER_MINUTE < time.wall_ns - ranks->retention_ns) {
            drop_period(ranks, i);
        } else if (!period->is_sealed) {
            period_seal(period, SEALED_ROWS);
            has_sealed = true;
        }
    }
    if (has_sealed || ranks->pool.bytes > ranks->swept_bytes + SWEEP_EVERY_BYTES)
        sweep_texts(ranks);
    if (has_sealed)
        keep_to_size(ranks);
    pthread_mutex_unlock(&ranks->lock);
}

uint64_t ranks_begin_capture(struct ranks *ranks, int64_t now_wall_ns, int64_t end_ns)
{
    uint64_t id = 0;

    pthread_mutex_lock(&ranks->lock);
    for (size_t i = 0; !id && i < RANKS_MAX_CAPTURES; i++)
        if (!ranks->captures[i].id)
            ranks->captures[i] = (struct capture){id = ++ranks->last_capture, now_wall_ns, end_ns};
    pthread_mutex_unlock(&ranks->lock);
    return id;
}

void ranks_end_capture(struct ranks *ranks, uint64_t id)
{
    pthread_mutex_lock(&ranks->lock);
    for (size_t i = 0; id && i < RANKS_MAX_CAPTURES; i++)
        if (ranks->captures[i].id == id)
            end_capture(ranks, &ranks->captures[i]);
    pthread_mutex_unlock(&ranks->lock);
}
