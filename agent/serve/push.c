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
#include "collectors/base/array.h"
#include "ibs/v1/telemetry.pb-c.h"

#define FIRST_PAUSE_NS (100 * NS_PER_MS)
#define LONGEST_PAUSE_NS (30 * NS_PER_SECOND)
/* A connection that has lasted this long counts as progress too. */
#define HEALTHY_NS (2 * NS_PER_SECOND)
#define ANSWER_LIMIT_NS (10 * NS_PER_SECOND)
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
    uint64_t collector_has;
    int64_t answered_ns;
    bool is_failing;
};

static void send_host(struct call *call)
{
    const struct push *push = call->context;
    struct publisher_range range = publisher_range(push->output_context->publisher);
    struct frame *frame = stream_host_frame(push->output_context, &range);

    call_send_frame(call, frame);
    frame_unref(frame);
}

static void resume_after(struct call *call, struct push *push, uint64_t sequence)
{
    struct feed *feed;
    int err = cursor_open_after(&feed, push->output_context, sequence);

    if (err) {
        call_finish(call, GRPC_OUT_OF_RANGE,
                    err == -ERANGE ? "the collector claims a window that this run has not reached"
                                   : "out of memory");
        return;
    }
    /* Only progress counts, or a collector that answers and then fails would be flooded. */
    if (sequence > push->collector_has)
        push->backoff.next_ns = 0;
    push->collector_has = sequence;
    push->answered_ns = clock_now().monotonic_ns;
    push->is_failing = false;
    push->destination->cells[PUSH_CONNECTED] = true;
    log_at(LOG_INFO, "pushing", "endpoint", push->destination->endpoint);
    call_send_feed(call, feed);
}

static void on_answer(struct call *call, const uint8_t *frame, size_t size)
{
    struct arena arena = {0};
    const Ibs__V1__PublishResponse *answer =
        call->feed
            ? NULL
            : method_unpack(call, &arena, &ibs__v1__publish_response__descriptor, frame, size);

    if (answer)
        resume_after(call, call->context, answer->last_sequence);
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
        *push = (struct push){context, entry, destination,
                              .backoff = {FIRST_PAUSE_NS, LONGEST_PAUSE_NS, 0}};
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
