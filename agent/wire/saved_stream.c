#include "agent/wire/saved_stream.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/base/message.h"
#include "agent/model/window_time.h"
#include "agent/wire/host.h"
#include "agent/wire/summary_frame.h"
#include "agent/wire/window_decode.h"
#include "collectors/base/array.h"

#define HOST_TAG 0x0a /* field 1, length-delimited */
#define MAX_RUN_ID_BYTES 64

/* One for each name and kind of CPU, since a fleet has far more runs than hosts. */
struct saved_host {
    struct host_info info;
    struct summary sum; /* these two only with `take_host` */
    struct pending_groups pending;
};

struct saved_run {
    struct saved_host *host;
    struct stretch {
        uint64_t first, last;
    } * stretches; /* in rising order */
    size_t stretch_count;
};

static bool is_version_frame(const uint8_t *frame, size_t size)
{
    return size >= FRAME_HEADER_SIZE + strlen(SAVED_STREAM_KEY) &&
           frame[0] == FRAME_FLAG_TRAILERS &&
           memcmp(frame + FRAME_HEADER_SIZE, SAVED_STREAM_KEY, strlen(SAVED_STREAM_KEY)) == 0;
}

bool saved_stream_recognise(const uint8_t *start, size_t size)
{
    return is_version_frame(start, size) || (size > FRAME_HEADER_SIZE && !start[0] && !start[1] &&
                                             start[FRAME_HEADER_SIZE] == HOST_TAG);
}

void saved_stream_header(uint8_t header[SAVED_HEADER_SIZE], int version)
{
    static const char text[] = "\x80\0\0\0\x0f" SAVED_STREAM_KEY "0\r\n";

    memcpy(header, text, SAVED_HEADER_SIZE);
    header[FRAME_HEADER_SIZE + strlen(SAVED_STREAM_KEY)] += (uint8_t)version;
}

long saved_stream_version(const uint8_t *start, size_t size)
{
    size_t at = FRAME_HEADER_SIZE + strlen(SAVED_STREAM_KEY);
    char digits[12] = "";

    if (!is_version_frame(start, size))
        return 0;
    memcpy(digits, start + at, size - at < sizeof(digits) ? size - at : sizeof(digits) - 1);
    return strtol(digits, NULL, 10);
}

static int check_version(struct saved_reader *reader, const uint8_t *frame, size_t size)
{
    reader->version = saved_stream_version(frame, size);
    if (reader->version == SAVED_VERSION_SUMMARIES)
        reader->deframer.limit = SUMMARY_MAX_BYTES;
    return reader->version == SAVED_VERSION_WINDOWS || reader->version == SAVED_VERSION_SUMMARIES
               ? 0
               : -EPROTO;
}

/* One that no message has described is taken to be on the latest host. */
static int find_run(struct saved_reader *reader, const char *id, struct saved_run **run)
{
    struct map *runs = &reader->runs->by_id;

    *run = map_insert(runs, id, strnlen(id, MAX_RUN_ID_BYTES), sizeof(**run));
    if (!*run)
        return -ENOMEM;
    if (!(*run)->host)
        (*run)->host = reader->latest_host;
    return runs->count > SAVED_MAX_STRETCHES ? -E2BIG : 0;
}

static struct saved_host *find_host(struct saved_runs *runs, const struct host_info *info)
{
    char key[HOST_NAME_SIZE + 64];
    int length = snprintf(key, sizeof(key), "%d %u %u %d %s", info->cpu.vendor, info->cpu.family,
                          info->cpu.model, info->is_replay, info->name);
    struct saved_host *host = map_insert(&runs->hosts, key, (size_t)length, sizeof(*host));

    if (host)
        host->info = *info;
    return host;
}

static struct summary *sum_of(const struct saved_reader *reader, struct saved_host *host)
{
    return reader->runs->take_host ? &host->sum : reader->sum;
}

static int take_host(struct saved_reader *reader, const Ibs__V1__Host *message)
{
    struct summary facts = {0};
    struct saved_run *run;
    int err = host_decode(&facts, message);
    struct saved_host *host = err ? NULL : find_host(reader->runs, &facts.host);

    if (!err)
        err = host ? summary_merge(&reader->facts, &facts) : -ENOMEM;
    if (!err && selection_has_host(reader->runs->selection, facts.host.name))
        err = summary_merge(sum_of(reader, host), &facts);
    if (!err) {
        reader->latest_host = host;
        err = reader->runs->hosts.count > SAVED_MAX_HOSTS ? -E2BIG
                                                          : find_run(reader, message->run_id, &run);
    }
    summary_free(&facts);
    return err;
}

/* Returns 0, -EEXIST if it has been counted, or another negative errno. */
static int claim_window(struct saved_runs *runs, struct saved_run *run, uint64_t sequence)
{
    size_t at = ARRAY_COUNT_UP_TO(run->stretches, run->stretch_count, first, sequence);

    if (at && sequence <= run->stretches[at - 1].last)
        return -EEXIST;
    if (at && sequence - 1 == run->stretches[at - 1].last) {
        run->stretches[at - 1].last = sequence;
        return 0;
    }
    if (runs->stretch_count++ == SAVED_MAX_STRETCHES ||
        run->stretch_count == SAVED_MAX_STRETCHES_OF_RUN)
        return -E2BIG;
    if (!ARRAY_APPEND(run->stretches, run->stretch_count))
        return -ENOMEM;
    memmove(run->stretches + at + 1, run->stretches + at,
            (run->stretch_count - 1 - at) * sizeof(*run->stretches));
    run->stretches[at] = (struct stretch){sequence, sequence};
    return 0;
}

static bool is_wanted(const struct saved_runs *runs, const struct saved_run *run,
                      const Ibs__V1__Window *window)
{
    const struct selection *selection = runs->selection;
    int64_t end_ns = window_end_ns(window);
    int64_t wall_ns =
        end_ns - window_lead_ns(window->duration_nano < INT64_MAX && end_ns >= NS_PER_SECOND
                                    ? (int64_t)window->duration_nano
                                    : 0);

    return wall_ns >= selection->start_wall_ns && wall_ns <= selection->end_wall_ns &&
           selection_has_host(selection, run->host->info.name) &&
           !(runs->is_summed_up &&
             runs->is_summed_up(runs->context, run->host->info.name, wall_ns));
}

static int take_window(struct saved_reader *reader, const Ibs__V1__Window *window)
{
    struct saved_run *run;
    int err = window->sequence && window_is_sound(window) ? find_run(reader, window->run_id, &run)
                                                          : -EBADMSG;

    if (!err)
        err = claim_window(reader->runs, run, window->sequence);
    reader->repeated += err == -EEXIST;
    if (err)
        return err == -EEXIST ? 0 : err;
    summary_add_span(&reader->facts, window->start_unix_nano, window_end_ns(window));
    span_widen(&reader->runs->oldest_wall_ns, &reader->runs->newest_wall_ns,
               window->start_unix_nano, window_end_ns(window));
    return is_wanted(reader->runs, run, window)
               ? window_decode(sum_of(reader, run->host), window, &run->host->info,
                               reader->runs->take_host ? &run->host->pending
                                                       : &reader->runs->pending)
               : 0;
}

static int take_message(struct saved_reader *reader, const Ibs__V1__StreamMessage *message)
{
    if (message && message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_HOST)
        return take_host(reader, message->host);
    if (!message || !reader->latest_host)
        return -EBADMSG;
    return message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_WINDOW
               ? take_window(reader, message->window)
               : 0;
}

static int take_frame(void *context, const uint8_t *frame, size_t size)
{
    struct saved_reader *reader = context;
    struct arena arena = {0};
    int err = -EBADMSG;

    if (frame[0] == FRAME_FLAG_TRAILERS)
        err = is_version_frame(frame, size) ? check_version(reader, frame, size) : 0;
    else if (frame[0] == FRAME_FLAG_COMPRESSED && reader->version == SAVED_VERSION_SUMMARIES)
        err = 0;
    else if (!frame[0] && size > FRAME_HEADER_SIZE)
        err = take_message(reader,
                           message_unpack(&arena, &ibs__v1__stream_message__descriptor,
                                          frame + FRAME_HEADER_SIZE, size - FRAME_HEADER_SIZE));
    arena_free(&arena);
    reader->offset += err ? 0 : size;
    return err;
}

int saved_reader_feed(struct saved_reader *reader, const uint8_t *bytes, size_t size)
{
    if (!reader->deframer.limit)
        reader->deframer.limit = STREAM_MAX_MESSAGE_BYTES;

    int err = deframer_feed(&reader->deframer, bytes, size, take_frame, reader);

    return err == -EMSGSIZE ? -EBADMSG : err;
}

bool saved_reader_is_cut(const struct saved_reader *reader)
{
    return reader->deframer.partial.size > 0;
}

void saved_reader_free(struct saved_reader *reader)
{
    summary_free(&reader->facts);
    deframer_free(&reader->deframer);
}

uint64_t saved_runs_missing(const struct saved_runs *runs)
{
    uint64_t missing = 0;

    map_foreach (const struct saved_run, run, &runs->by_id) {
        uint64_t first = UINT64_MAX, last = 0, counted = 0;

        for (size_t i = 0; i < run->stretch_count; i++) {
            const struct stretch *stretch = &run->stretches[i];

            first = stretch->first < first ? stretch->first : first;
            last = stretch->last > last ? stretch->last : last;
            counted += stretch->last - stretch->first + 1;
        }
        missing += counted ? last - first + 1 - counted : 0;
    }
    return missing;
}

int saved_runs_finish(struct saved_runs *runs, struct summary *sum)
{
    map_foreach (struct saved_run, run, &runs->by_id)
        free(run->stretches);
    map_free(&runs->by_id);

    int err = pending_groups_finish(&runs->pending, sum);

    map_foreach (struct saved_host, host, &runs->hosts) {
        if (pending_groups_finish(&host->pending, &host->sum) && !err)
            err = -ENOMEM;
        if (!err && runs->take_host)
            err = runs->take_host(runs->context, &host->sum);
        summary_free(&host->sum);
    }
    map_free(&runs->hosts);
    return err;
}
