#include "agent/store/minutes.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "agent/store/addresses.h"
#include "collectors/base/array.h"

#define MAX_CAPTURES 8
#define CAPTURE_LAPSES_NS (10 * NS_PER_SECOND)
#define COMPACT_FROM_BYTES ((size_t)256 * 1024)
/* A window that starts this soon after a whole minute has only had a late tick. */
#define LATE_TICK_NS (100 * NS_PER_MS)

struct sealed_minute {
    uint64_t id;
    int64_t end_ns; /* monotonic, so that a step of the clock expires nothing */
    struct frame *halves[HALF_COUNT];
};

struct capture {
    uint64_t id; /* 0 if the place is free */
    int64_t start_ns, end_ns;
    struct summary summary;
};

struct minutes {
    pthread_mutex_t lock;
    const struct host_info *host;
    size_t row_limit;
    bool has_detail;
    struct minutes_limits limits;
    struct address_secret secret;
    int news;

    bool is_open;
    struct summary open;
    uint64_t open_id;
    struct rank_time open_time; /* the latest */
    size_t compacted_bytes;
    struct sealed_minute *sealed; /* the oldest first */
    size_t count, bytes;
    uint64_t sealed_count;

    struct capture captures[MAX_CAPTURES];
    size_t capture_count;
    uint64_t last_capture;
};

struct minutes *minutes_new(const struct host_info *host, size_t row_limit, bool has_detail)
{
    struct minutes *minutes = malloc(sizeof(*minutes));
    struct address_secret ids;

    if (!minutes)
        return NULL;
    *minutes = (struct minutes){PTHREAD_MUTEX_INITIALIZER, host, row_limit, has_detail, .news = -1};
    if (!address_secret_make(&minutes->secret) || !address_secret_make(&ids)) {
        free(minutes);
        return NULL;
    }
    minutes->open_id = ids.words[0] >> 1;
    return minutes;
}

void minutes_set_limits(struct minutes *minutes, struct minutes_limits limits)
{
    pthread_mutex_lock(&minutes->lock);
    minutes->limits = limits;
    pthread_mutex_unlock(&minutes->lock);
}

static void drop_oldest(struct minutes *minutes)
{
    for (size_t half = 0; half < HALF_COUNT; half++) {
        minutes->bytes -= minutes->sealed->halves[half] ? minutes->sealed->halves[half]->size : 0;
        frame_unref(minutes->sealed->halves[half]);
    }
    memmove(minutes->sealed, minutes->sealed + 1, --minutes->count * sizeof(*minutes->sealed));
}

void minutes_free(struct minutes *minutes)
{
    if (!minutes)
        return;
    while (minutes->count)
        drop_oldest(minutes);
    free(minutes->sealed);
    summary_free(&minutes->open);
    for (size_t i = 0; i < MAX_CAPTURES; i++)
        summary_free(&minutes->captures[i].summary);
    pthread_mutex_destroy(&minutes->lock);
    free(minutes);
}

static int64_t minute_of(struct rank_time time)
{
    return time.wall_ns - time.wall_ns % NS_PER_MINUTE;
}

bool rank_times_share_minute(struct rank_time a, struct rank_time b)
{
    return minute_of(a) == minute_of(b);
}

static struct summary_head open_head(const struct minutes *minutes)
{
    return (struct summary_head){.id = minutes->open_id,
                                 .has_detail = minutes->has_detail,
                                 .has_addresses = minutes->limits.keeps_addresses};
}

/* Makes the open minute, or a copy of it, fit to leave. False if there is no memory. */
static bool finish(const struct minutes *minutes, struct summary *minute)
{
    summary_clip(minute, minute_of(minutes->open_time),
                 minute_of(minutes->open_time) + NS_PER_MINUTE);
    if (minutes->limits.keeps_addresses)
        addresses_mark(minute, &minutes->secret);
    return minutes->limits.keeps_addresses || addresses_hide(minute, &minutes->secret);
}

static struct frame *encode(const struct minutes *minutes, enum summary_half half)
{
    struct buffer bytes = {0};

    summary_frame_add(&bytes, &minutes->open, half, open_head(minutes));

    struct frame *frame =
        bytes.failed ? NULL
                     : frame_of_bytes(FRAME_FLAG_COMPRESSED, bytes.bytes + FRAME_HEADER_SIZE,
                                      bytes.size - FRAME_HEADER_SIZE);

    buffer_free(&bytes);
    return frame;
}

static void discard_open(struct minutes *minutes)
{
    summary_free(&minutes->open);
    minutes->is_open = false;
    minutes->compacted_bytes = 0;
}

/* Without the memory to keep it, it is lost, as the coverage then shows. */
static void seal(struct minutes *minutes)
{
    if (!minutes->is_open)
        return;
    summary_seal(&minutes->open);

    struct frame *counts = finish(minutes, &minutes->open) ? encode(minutes, HALF_COUNTS) : NULL;
    struct sealed_minute *added = counts ? ARRAY_APPEND(minutes->sealed, minutes->count) : NULL;

    if (added) {
        struct frame *detail = minutes->has_detail ? encode(minutes, HALF_DETAIL) : NULL;

        *added = (struct sealed_minute){
            minutes->open_id, minutes->open_time.monotonic_ns, {counts, detail}};
        minutes->bytes += counts->size + (detail ? detail->size : 0);
        minutes->sealed_count++;
    } else {
        frame_unref(counts);
    }
    discard_open(minutes);
    while (minutes->count > 1 && minutes->bytes > minutes->limits.max_bytes)
        drop_oldest(minutes);
    if (minutes->news >= 0)
        eventfd_write(minutes->news, 1);
}

static void open_minute_of(struct minutes *minutes, struct rank_time time)
{
    if (!rank_times_share_minute(minutes->open_time, time))
        seal(minutes);
    minutes->open_time = time;
    if (minutes->is_open)
        return;
    minutes->is_open = true;
    minutes->open_id++;
    minutes->open = (struct summary){*minutes->host, .row_limit = minutes->row_limit,
                                     .group_limit = RANK_MAX_GROUPS};
    if (time.wall_ns)
        summary_add_span(&minutes->open, time.wall_ns, time.wall_ns + 1);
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
    open_minute_of(minutes, time);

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

static void round_start(int64_t *start_wall_ns)
{
    if (*start_wall_ns % NS_PER_MINUTE < LATE_TICK_NS)
        *start_wall_ns -= *start_wall_ns % NS_PER_MINUTE;
}

void minutes_add_window(struct minutes *minutes, struct rank_time time,
                        const struct summary *window)
{
    struct summary *open = &minutes->open;

    pthread_mutex_lock(&minutes->lock);
    open_minute_of(minutes, time);
    /* Half of a window would make the groups disagree with the nodes. */
    if (summary_merge(open, window))
        discard_open(minutes);
    round_start(&open->start_wall_ns);
    for (size_t i = 0; i < open->sampler_count; i++)
        round_start(&open->samplers[i].start_wall_ns);
    pthread_mutex_unlock(&minutes->lock);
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

    if (!rank_times_share_minute(minutes->open_time, time))
        seal(minutes);
    while (minutes->count &&
           minutes->sealed->end_ns < time.monotonic_ns - minutes->limits.retention_ns)
        drop_oldest(minutes);

    if (minutes->open.names.text_bytes > 2 * minutes->compacted_bytes + COMPACT_FROM_BYTES) {
        summary_compact_names(&minutes->open);
        minutes->compacted_bytes = minutes->open.names.text_bytes;
    }
    pthread_mutex_unlock(&minutes->lock);
}

void minutes_seal(struct minutes *minutes)
{
    pthread_mutex_lock(&minutes->lock);
    seal(minutes);
    pthread_mutex_unlock(&minutes->lock);
}

bool minutes_sum_open(struct minutes *minutes, struct summary *sum)
{
    pthread_mutex_lock(&minutes->lock);
    bool is_whole = summary_merge(sum, &minutes->open) == 0;

    pthread_mutex_unlock(&minutes->lock);
    return is_whole;
}

int minutes_lend(struct minutes *minutes, struct history *history, unsigned tables)
{
    struct selection selection = SELECT_ALL;
    struct summary open = {0};

    selection.tables = tables;
    pthread_mutex_lock(&minutes->lock);
    int err = summary_merge_selected(&open, &minutes->open, &selection);

    if (!err && !finish(minutes, &open))
        err = -ENOMEM;
    if (!err && minutes->is_open)
        history_add_open_minute(history, &open, open_head(minutes));
    for (size_t i = 0; i < minutes->count; i++)
        for (size_t half = 0; !err && half < HALF_COUNT && minutes->sealed[i].halves[half]; half++)
            err = history_add_frame(history, minutes->sealed[i].halves[half]);
    pthread_mutex_unlock(&minutes->lock);
    summary_free(&open);
    return err;
}

void minutes_notify(struct minutes *minutes, int fd)
{
    pthread_mutex_lock(&minutes->lock);
    minutes->news = fd;
    pthread_mutex_unlock(&minutes->lock);
}

uint64_t minutes_copy_oldest(struct minutes *minutes, struct buffer *frames)
{
    pthread_mutex_lock(&minutes->lock);
    uint64_t id = minutes->count ? minutes->sealed->id : 0;

    for (size_t half = 0; id && half < HALF_COUNT && minutes->sealed->halves[half]; half++)
        buffer_add(frames, minutes->sealed->halves[half]->bytes,
                   minutes->sealed->halves[half]->size);
    pthread_mutex_unlock(&minutes->lock);
    return id;
}

uint64_t minutes_sealed_count(struct minutes *minutes)
{
    pthread_mutex_lock(&minutes->lock);
    uint64_t count = minutes->sealed_count;

    pthread_mutex_unlock(&minutes->lock);
    return count;
}

void minutes_forget(struct minutes *minutes, uint64_t id)
{
    pthread_mutex_lock(&minutes->lock);
    if (minutes->count && minutes->sealed->id == id)
        drop_oldest(minutes);
    pthread_mutex_unlock(&minutes->lock);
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
