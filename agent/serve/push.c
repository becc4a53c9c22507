#include "agent/serve/push.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/base/backoff.h"
#include "agent/base/clock.h"
#include "agent/base/log.h"
#include "agent/base/wake.h"
#include "agent/net/grpc/client.h"
#include "agent/net/grpc/methods.h"
#include "agent/serve/stream_cursor.h"
#include "agent/serve/summary_cursor.h"
#include "collectors/base/array.h"
#include "ibs/v1/telemetry.pb-c.h"

#define FIRST_PAUSE_NS (100 * NS_PER_MS)
#define LONGEST_PAUSE_NS (30 * NS_PER_SECOND)
/* A connection that has lasted this long counts as progress too. */
#define HEALTHY_NS (2 * NS_PER_SECOND)
#define ANSWER_LIMIT_NS (10 * NS_PER_SECOND)
#define MAX_SUMMARY_BYTES (STREAM_MAX_MESSAGE_BYTES - 16)
/* Stock servers throw out a client that pings more often than every five minutes. */
#define QUIET_LIMIT_NS (310 * NS_PER_SECOND)

struct push {
    const struct output_context *output_context;
    const struct destination_config *config;
    struct destination *destination;
    struct url url;
    int news_fd;
    pthread_t thread;
    bool has_thread;

    struct backoff backoff;
    uint64_t collector_has, collector_has_summary;
    int64_t answered_ns;
    bool is_failing;

    struct summary_cursor summaries;
    bool awaits_answer; /* to a summary */
};

static void send_host(struct call *call)
{
    const struct push *push = call->context;
    struct publisher_range range = publisher_range(push->output_context->publisher);
    struct frame *frame = stream_host_frame(push->output_context, &range, true);

    call_send_frame(call, frame);
    frame_unref(frame);
}

/* One that is too large loses its detail, and goes empty if that is not enough. */
static struct frame *frame_of_summary(const struct push *push, const struct buffer *frames)
{
    Ibs__V1__StreamMessage message = IBS__V1__STREAM_MESSAGE__INIT;
    uint8_t *bytes = (uint8_t *)frames->bytes;
    size_t size = frames->size <= MAX_SUMMARY_BYTES ? frames->size : frame_length(bytes);

    if (size < frames->size || size > MAX_SUMMARY_BYTES)
        log_at(LOG_WARN, "a summary is past the limit of a message", "endpoint",
               push->destination->endpoint, "left_out",
               size > MAX_SUMMARY_BYTES ? "all" : "detail");
    message.kind_case = IBS__V1__STREAM_MESSAGE__KIND_SUMMARY_FRAMES;
    message.summary_frames = (ProtobufCBinaryData){size > MAX_SUMMARY_BYTES ? 0 : size, bytes};
    return frame_of_message(&message.base);
}

/* After a failure, the next window brings the next try. */
static struct frame *next_summary(void *context)
{
    struct push *push = context;
    struct history_place place = push->summaries.place;
    struct buffer frames = {0};
    struct frame *frame = NULL;

    /* A stop leaves no time to wait, and without a folder the last minute has no other chance. */
    if (push->awaits_answer && !publisher_range(push->output_context->publisher).ended)
        return NULL;

    struct config_ref *current = current_config_get(push->output_context->current_config);

    push->summaries.page.with_addresses = current->config.detail.addresses;
    config_ref_unref(current);

    int err = summary_cursor_next(&push->summaries, &frames);

    if (!err)
        frame = frame_of_summary(push, &frames);
    if (!frame && err != -ENODATA)
        summary_cursor_move(&push->summaries, place);
    push->awaits_answer = frame != NULL;
    buffer_free(&frames);
    return frame;
}

static void resume(struct call *call, struct push *push, const Ibs__V1__PublishResponse *answer)
{
    uint64_t sequence = answer->last_sequence;
    struct feed *feed;
    int err = cursor_open_push(&feed, push->output_context,
                               &(struct push_request){sequence,
                                                      answer->wants_summaries ? next_summary : NULL,
                                                      push, answer->skips_windows});

    if (err) {
        call_finish(call, GRPC_OUT_OF_RANGE,
                    err == -ERANGE ? "the collector claims a window that this run has not reached"
                                   : "out of memory");
        return;
    }
    /* Only progress counts, or a collector that answers and then fails would be flooded. */
    if (sequence > push->collector_has || answer->last_summary_id != push->collector_has_summary)
        push->backoff.next_ns = 0;
    push->collector_has = sequence;
    push->collector_has_summary = answer->last_summary_id;
    push->awaits_answer = false;
    summary_cursor_move(
        &push->summaries,
        (struct history_place){answer->last_summary_id, answer->last_summary_end_unix_nano});
    push->answered_ns = clock_now().monotonic_ns;
    push->is_failing = false;
    push->destination->cells[PUSH_CONNECTED] = true;
    log_at(LOG_INFO, "pushing", "endpoint", push->destination->endpoint);
    call_send_feed(call, feed);
}

static void on_answer(struct call *call, const uint8_t *frame, size_t size)
{
    struct push *push = call->context;
    struct arena arena = {0};

    if (call->feed) {
        push->awaits_answer = false;
        call_resume(call);
        return;
    }

    const Ibs__V1__PublishResponse *answer =
        method_unpack(call, &arena, &ibs__v1__publish_response__descriptor, frame, size);

    if (answer)
        resume(call, push, answer);
    arena_free(&arena);
}

/* The files are read anew each time, so that rotated credentials are picked up. */
static void attempt(struct push *push, struct buffer *failure)
{
    struct headers headers = {0};
    struct client_plan plan = {
        .url = &push->url,
        .tls = &push->config->tls,
        .headers = &headers,
        .path = PUBLISH_PATH,
        .quiet_limit_ns = QUIET_LIMIT_NS,
        .answer_limit_ns = ANSWER_LIMIT_NS,
        .stop_fd = push->output_context->stop_fd,
        .farewell_ns = NS_PER_SECOND,
        .news_fd = push->news_fd,
        .on_start = send_host,
        .on_message = on_answer,
        .context = push,
    };

    if (headers_add_file(&headers, push->config->headers_file, failure)) {
        struct client_result result = client_run(&plan);

        buffer_add_text(failure, result.failure);
    }
    if (push->destination->cells[PUSH_CONNECTED] && !clock_ms_until(push->answered_ns + HEALTHY_NS))
        push->backoff.next_ns = 0;
    push->destination->cells[PUSH_CONNECTED] = false;
    summary_cursor_free(&push->summaries);
    headers_free(&headers);
}

static void *publish(void *context)
{
    struct push *push = context;

    pthread_setname_np(pthread_self(), "push");
    do {
        struct buffer failure = {0};

        attempt(push, &failure);
        if (!publisher_range(push->output_context->publisher).ended) {
            push->destination->cells[PUSH_FAILURES]++;
            log_at(push->is_failing ? LOG_DEBUG : LOG_WARN, "cannot push; trying again", "endpoint",
                   push->destination->endpoint, "cause", buffer_text(&failure));
            push->is_failing = true;
        }
        buffer_free(&failure);
    } while (!wake_wait(push->output_context->stop_fd,
                        clock_now().monotonic_ns + backoff_next_ns(&push->backoff)));
    return NULL;
}

static bool check(const struct config *config, struct buffer *problem)
{
    bool is_good = true;

    for (size_t i = 0; is_good && i < config->push.count; i++) {
        struct headers headers = {0};

        is_good = headers_add_file(&headers, config->push.items[i].headers_file, problem) &&
                  link_check_tls(&config->push.items[i].tls, problem);
        headers_free(&headers);
    }
    return is_good;
}

struct pushes {
    struct push *items;
    size_t count;
};

static int prepare(void *state, struct output_context *context, struct buffer *problem)
{
    const struct destination_configs *entries = &context->first_config->push;
    struct pushes *pushes = state;

    if (!check(context->first_config, problem))
        return EXIT_USAGE;
    for (size_t i = 0; i < entries->count; i++) {
        const struct destination_config *entry = &entries->items[i];
        struct destination *destination =
            output_add_destination(context, push_output.name, entry->endpoint);
        struct push *push = destination ? ARRAY_APPEND(pushes->items, pushes->count) : NULL;

        if (!push) {
            problem->failed = true;
            return EXIT_FAILURE;
        }
        *push = (struct push){
            context, entry, destination, .backoff = {FIRST_PAUSE_NS, LONGEST_PAUSE_NS, 0},
            .summaries = {context,
                          .page.with_detail = entry->detail &&
                                              context->first_config->detail.enabled != DETAIL_OFF}};
        url_parse(&push->url, entry->endpoint);
    }
    return EXIT_SUCCESS;
}

static int start(void *state, const struct output_context *context)
{
    struct pushes *pushes = state;
    int err = 0;

    for (size_t i = 0; !err && i < pushes->count; i++) {
        struct push *push = &pushes->items[i];

        push->news_fd = publisher_listen(context->publisher);
        err =
            push->news_fd < 0 ? push->news_fd : -pthread_create(&push->thread, NULL, publish, push);
        push->has_thread = !err;
    }
    return err;
}

/* The last window has a moment to get out. */
static void stop(void *state)
{
    struct pushes *pushes = state;

    for (size_t i = 0; i < pushes->count; i++)
        if (pushes->items[i].has_thread)
            pthread_join(pushes->items[i].thread, NULL);
    free(pushes->items);
}

const struct output push_output = {"push", sizeof(struct pushes), check, prepare, start, stop};
