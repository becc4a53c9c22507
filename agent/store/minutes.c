#include "agent/store/minutes.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/array.h"

#define SEALED_ROWS 512
#define FEWEST_ROWS 8
#define MAX_CAPTURES 8
#define CAPTURE_LAPSES_NS (10 * NS_PER_SECOND)
#define COMPACT_FROM_BYTES ((size_t)256 * 1024)

struct minute {
    atomic_uint references;
    struct summary summary;
    size_t bytes, longest_table; /* once it is sealed */
};

struct capture {
    uint64_t id; /* 0 if the place is free */
    int64_t start_ns, end_ns;
    struct summary summary;
};

struct minutes {
    pthread_mutex_t lock;
    int64_t retention_ns;
    size_t max_bytes, row_limit;
    struct summary open; /* without a span while there is none */
    size_t compacted_bytes;
    struct minute **sealed; /* the oldest first */
    size_t count;
    struct capture captures[MAX_CAPTURES];
    size_t capture_count;
    uint64_t last_capture;
};

static void minute_unref(struct minute *minute)
{
    if (minute && atomic_fetch_sub(&minute->references, 1) == 1) {
        summary_free(&minute->summary);
        free(minute);
    }
}

/* A sealed copy with at most so many rows in each table, or NULL. */
static struct minute *minute_new(const struct summary *summary, size_t kept_rows)
{
    struct minute *minute = calloc(1, sizeof(*minute));

    if (!minute)
        return NULL;
    minute->references = 1;
    if (summary_merge(&minute->summary, summary)) {
        minute_unref(minute);
        return NULL;
    }
    minute->longest_table = summary_seal(&minute->summary, kept_rows);
    minute->bytes = summary_ranking_bytes(&minute->summary);
    return minute;
}

struct minutes *minutes_new(int64_t retention_ns, size_t max_bytes, size_t row_limit)
{
    struct minutes *minutes = calloc(1, sizeof(*minutes));

    if (minutes) {
        pthread_mutex_init(&minutes->lock, NULL);
        minutes->retention_ns = retention_ns;
        minutes->max_bytes = max_bytes;
        minutes->row_limit = row_limit;
    }
    return minutes;
}

void minutes_set_limits(struct minutes *minutes, int64_t retention_ns, size_t max_bytes)
{
    pthread_mutex_lock(&minutes->lock);
    minutes->retention_ns = retention_ns;
    minutes->max_bytes = max_bytes;
    pthread_mutex_unlock(&minutes->lock);
}

void minutes_free(struct minutes *minutes)
{
    if (!minutes)
        return;
    while (minutes->count)
        minute_unref(minutes->sealed[--minutes->count]);
    free(minutes->sealed);
    summary_free(&minutes->open);
    for (size_t i = 0; i < MAX_CAPTURES; i++)
        summary_free(&minutes->captures[i].summary);
    pthread_mutex_destroy(&minutes->lock);
    free(minutes);
}

static void drop(struct minutes *minutes, size_t index)
{
    minute_unref(minutes->sealed[index]);
    memmove(&minutes->sealed[index], &minutes->sealed[index + 1],
            (--minutes->count - index) * sizeof(struct minute *));
}

/* Old minutes lose their small rows before any minute goes. */
static void keep_to_size(struct minutes *minutes)
{
    size_t bytes = 0;

    for (size_t i = 0; i < minutes->count; i++)
        bytes += minutes->sealed[i]->bytes;

    for (size_t i = 0; bytes > minutes->max_bytes && i < minutes->count; i++) {
        struct minute *full = minutes->sealed[i];

        while (bytes > minutes->max_bytes && full->longest_table > FEWEST_ROWS) {
            size_t half = full->longest_table / 2;
            struct minute *thin =
                minute_new(&full->summary, half > FEWEST_ROWS ? half : FEWEST_ROWS);

            if (!thin)
                break;
            bytes -= full->bytes - thin->bytes;
            minute_unref(full);
            full = minutes->sealed[i] = thin;
        }
    }
    while (bytes > minutes->max_bytes && minutes->count) {
        bytes -= minutes->sealed[0]->bytes;
        drop(minutes, 0);
    }
}

static int64_t minute_of(struct rank_time time)
{
    return time.wall_ns - time.wall_ns % NS_PER_MINUTE;
}

bool rank_times_share_minute(struct rank_time a, struct rank_time b)
{
    return minute_of(a) == minute_of(b);
}

/* Without the memory to keep it, the open one is lost. */
static void seal_if_over(struct minutes *minutes, struct rank_time time)
{
    if (!minutes->open.end_wall_ns || minutes->open.start_wall_ns == minute_of(time))
        return;

    struct minute *minute = minute_new(&minutes->open, SEALED_ROWS);
    struct minute **added = minute ? ARRAY_APPEND(minutes->sealed, minutes->count) : NULL;

    if (added)
        *added = minute;
    else
        minute_unref(minute);
    summary_free(&minutes->open);
    minutes->compacted_bytes = 0;
    keep_to_size(minutes);
}

/* With `samples` NULL, the weight is lost. */
static bool add_to(struct summary *summary, const struct sampler_info *info,
                   const struct ranked_samples *samples, unsigned tables, double lost_weight)
{
    struct sampler_summary *sampler = summary_find_sampler(summary, info->name);

    if (!sampler || sampler->info.measures != info->measures ||
        sampler->info.period != info->period) {
        if (summary_add_sampler(summary, info, &sampler) ||
            sampler_merit(info) != sampler_merit(&sampler->info))
            return false;
        sampler_summary_add_span(sampler, summary->start_wall_ns, summary->end_wall_ns);
    }
    if (!samples)
        rankings_lose(&sampler->rankings, lost_weight);
    return samples && rankings_add(&sampler->rankings, &summary->names, samples, tables);
}

static bool add(struct minutes *minutes, struct rank_time time, const struct sampler_info *info,
                const struct ranked_samples *samples, unsigned tables, double lost_weight)
{
    pthread_mutex_lock(&minutes->lock);
    seal_if_over(minutes, time);
    if (!minutes->open.end_wall_ns) {
        minutes->open.row_limit = minutes->row_limit;
        summary_add_span(&minutes->open, minute_of(time), minute_of(time) + NS_PER_MINUTE);
    }

    bool is_contended = add_to(&minutes->open, info, samples, tables, lost_weight);

    for (size_t i = 0; minutes->capture_count && i < MAX_CAPTURES; i++) {
        struct capture *capture = &minutes->captures[i];

        if (capture->id && time.monotonic_ns >= capture->start_ns &&
            time.monotonic_ns <= capture->end_ns)
            add_to(&capture->summary, info, samples, tables, lost_weight);
    }
    pthread_mutex_unlock(&minutes->lock);
    return is_contended;
}

bool minutes_add(struct minutes *minutes, struct rank_time time, const struct sampler_info *info,
                 const struct ranked_samples *samples, unsigned tables)
{
    return add(minutes, time, info, samples, tables, 0);
}

void minutes_lose(struct minutes *minutes, struct rank_time time, const struct sampler_info *info,
                  double weight)
{
    add(minutes, time, info, NULL, 0, weight);
}

static void end_capture(struct minutes *minutes, struct capture *capture)
{
    minutes->capture_count -= capture->id != 0;
    summary_free(&capture->summary);
    capture->id = 0;
}

void minutes_tidy(struct minutes *minutes, struct rank_time time)
{
    pthread_mutex_lock(&minutes->lock);
    for (size_t i = 0; i < MAX_CAPTURES; i++)
        if (time.monotonic_ns > minutes->captures[i].end_ns + CAPTURE_LAPSES_NS)
            end_capture(minutes, &minutes->captures[i]);

    seal_if_over(minutes, time);
    for (size_t i = minutes->count; i--;)
        if (minutes->sealed[i]->summary.end_wall_ns < time.wall_ns - minutes->retention_ns)
            drop(minutes, i);

    if (minutes->open.names.text_bytes > 2 * minutes->compacted_bytes + COMPACT_FROM_BYTES) {
        summary_compact_names(&minutes->open);
        minutes->compacted_bytes = minutes->open.names.text_bytes;
    }
    pthread_mutex_unlock(&minutes->lock);
}

bool minutes_sum(struct minutes *minutes, const struct selection *selection, struct summary *sum)
{
    struct summary open = {0};
    size_t count = 0;

    pthread_mutex_lock(&minutes->lock);
    struct minute **held = calloc(minutes->count + 1, sizeof(struct minute *));
    bool is_whole = held && summary_merge_selected(&open, &minutes->open, selection) == 0;

    for (; is_whole && count < minutes->count; count++) {
        held[count] = minutes->sealed[count];
        atomic_fetch_add(&held[count]->references, 1);
    }
    pthread_mutex_unlock(&minutes->lock);

    for (size_t i = 0; i < count; i++) {
        is_whole = is_whole && summary_merge_selected(sum, &held[i]->summary, selection) == 0;
        minute_unref(held[i]);
    }
    is_whole = is_whole && summary_merge(sum, &open) == 0;
    summary_free(&open);
    free(held);
    return is_whole;
}

bool minutes_oldest(struct minutes *minutes, int64_t *start_wall_ns)
{
    pthread_mutex_lock(&minutes->lock);
    const struct summary *oldest = minutes->count ? &minutes->sealed[0]->summary : &minutes->open;
    bool has_any = oldest->end_wall_ns != 0;

    *start_wall_ns = oldest->start_wall_ns;
    pthread_mutex_unlock(&minutes->lock);
    return has_any;
}

/* With an id of 0, a free place. NULL if there is none. */
static struct capture *find_capture(struct minutes *minutes, uint64_t id)
{
    for (size_t i = 0; i < MAX_CAPTURES; i++)
        if (minutes->captures[i].id == id)
            return &minutes->captures[i];
    return NULL;
}

uint64_t minutes_begin_capture(struct minutes *minutes, int64_t now_wall_ns, int64_t end_wall_ns,
                               int64_t end_ns)
{
    pthread_mutex_lock(&minutes->lock);
    struct capture *capture = find_capture(minutes, 0);
    uint64_t id = capture ? ++minutes->last_capture : 0;

    minutes->capture_count += capture != NULL;
    if (capture)
        *capture = (struct capture){id,
                                    end_ns - (end_wall_ns - now_wall_ns),
                                    end_ns,
                                    {.start_wall_ns = now_wall_ns,
                                     .end_wall_ns = end_wall_ns,
                                     .row_limit = minutes->row_limit}};
    pthread_mutex_unlock(&minutes->lock);
    return id;
}

bool minutes_are_captured(struct minutes *minutes)
{
    pthread_mutex_lock(&minutes->lock);
    bool has_any = minutes->capture_count > 0;

    pthread_mutex_unlock(&minutes->lock);
    return has_any;
}

bool minutes_sum_capture(struct minutes *minutes, uint64_t id, struct summary *sum)
{
    pthread_mutex_lock(&minutes->lock);
    const struct capture *capture = find_capture(minutes, id);
    bool is_whole = !capture || summary_merge(sum, &capture->summary) == 0;

    pthread_mutex_unlock(&minutes->lock);
    return is_whole;
}

void minutes_end_capture(struct minutes *minutes, uint64_t id)
{
    pthread_mutex_lock(&minutes->lock);
    struct capture *capture = find_capture(minutes, id);

    if (capture)
        end_capture(minutes, capture);
    pthread_mutex_unlock(&minutes->lock);
}
