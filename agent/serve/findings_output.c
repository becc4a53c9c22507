#include "agent/serve/findings_output.h"

#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>

#include "agent/base/clock.h"
#include "agent/base/wake.h"
#include "agent/serve/own_history.h"

#define RANGE "-15m"
/* The first rounds come sooner, so that a new agent soon has the series. */
#define FIRST_REST_NS (4 * NS_PER_SECOND)
/* On a large host, this keeps it to half a percent of a core. */
#define REST_PER_ROUND 200

struct finder {
    const struct output_context *context;
    pthread_t thread;
    bool has_thread;
};

static bool has_memory_samples(const struct output_context *context)
{
    struct snapshot *snapshot = publisher_snapshot(context->publisher);
    bool has_any = false;

    for (size_t i = 0; snapshot && i < snapshot->totals.sampler_count; i++)
        has_any |= sampler_merit(&snapshot->totals.samplers[i].info) == MERIT_LOAD_CYCLES;
    snapshot_unref(snapshot);
    return has_any;
}

/* After a failure there are none, since old ones would mislead. */
static void find(const struct output_context *context)
{
    struct finding_savings savings = {0};
    struct buffer problem = {0};
    struct question question;
    json_t *answer = NULL, *finding;
    size_t i;

    if (has_memory_samples(context) &&
        question_parse(&question, SUBJECT_FINDINGS, true, &(struct question_texts){.start = RANGE},
                       clock_now().wall_ns, &problem)) {
        question.query.limit = EXPORTED_FINDINGS;
        answer = own_history_compare(context, &question, &(struct baseline){0}, false);
        malloc_trim(0);
    }
    json_array_foreach (json_object_get(answer, "findings"), i, finding) {
        struct finding_saving *saving = &savings.items[savings.count++];

        snprintf(saving->cgroup, sizeof(saving->cgroup), "%s", json_text_at(finding, "cgroup"));
        snprintf(saving->kind, sizeof(saving->kind), "%s", json_text_at(finding, "kind"));
        saving->cycles_per_second = json_number_at(finding, "saving_cycles_per_second");
    }
    json_decref(answer);
    buffer_free(&problem);
    pthread_mutex_lock(&context->findings->lock);
    context->findings->savings = savings;
    pthread_mutex_unlock(&context->findings->lock);
}

static void *find_again_and_again(void *state)
{
    const struct output_context *context = ((struct finder *)state)->context;
    int64_t rest_ns = FIRST_REST_NS, least_ns = 0;

    pthread_setname_np(pthread_self(), "findings");
    while (!wake_wait(context->stop_fd,
                      clock_now().monotonic_ns + (least_ns > rest_ns ? least_ns : rest_ns))) {
        int64_t used_ns = clock_thread_cpu_ns();

        find(context);
        least_ns = REST_PER_ROUND * (clock_thread_cpu_ns() - used_ns);
        rest_ns = 2 * rest_ns < NS_PER_MINUTE ? 2 * rest_ns : NS_PER_MINUTE;
    }
    return NULL;
}

static int start(void *state, const struct output_context *context)
{
    struct finder *finder = state;

    finder->context = context;

    int err = -pthread_create(&finder->thread, NULL, find_again_and_again, finder);

    finder->has_thread = !err;
    return err;
}

static void stop(void *state)
{
    struct finder *finder = state;

    if (finder->has_thread)
        pthread_join(finder->thread, NULL);
}

const struct output findings_output = {"findings", sizeof(struct finder), .start = start,
                                       .stop = stop};
