#include "agent/commands/top/recent.h"

#include <math.h>
#include <string.h>

#include "agent/analysis/main_sampler.h"
#include "agent/analysis/sampler_figures.h"
#include "agent/base/frame.h"
#include "agent/base/message.h"
#include "agent/wire/host.h"
#include "agent/wire/window_decode.h"

/* A little less than five seconds, since no window has exactly its length. */
#define SPAN_NS (4950 * NS_PER_MS)

void recent_take(struct recent *recent, const uint8_t *frame, size_t size)
{
    struct arena arena = {0};
    const Ibs__V1__StreamMessage *message =
        message_unpack(&arena, &ibs__v1__stream_message__descriptor, frame + FRAME_HEADER_SIZE,
                       size - FRAME_HEADER_SIZE);

    if (message && message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_WINDOW) {
        arena_free(&recent->windows[RECENT_WINDOWS - 1].arena);
        memmove(recent->windows + 1, recent->windows,
                (RECENT_WINDOWS - 1) * sizeof(*recent->windows));
        recent->windows[0] = (struct kept_window){arena, message->window};
        recent->is_stale = true;
        return;
    }
    if (message && message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_HOST) {
        recent_free(recent);
        if (host_decode(&recent->host, message->host))
            summary_free(&recent->host);
    }
    arena_free(&arena);
}

size_t recent_node_count(const struct recent *recent)
{
    size_t count = recent->host.topology ? recent->host.topology->node_count - 1U : 0;

    return count < RECENT_MAX_NODES ? count : RECENT_MAX_NODES;
}

static bool is_paused(const Ibs__V1__Window *window)
{
    for (size_t i = 0; i < window->n_health; i++)
        if (strcmp(window->health[i]->state, "paused") == 0)
            return true;
    return false;
}

/* It stays empty if the window cannot be added up. */
static void summarise(struct summary *summary, const struct recent *recent, size_t age)
{
    if (summary_merge(summary, &recent->host) ||
        window_decode(summary, recent->windows[age].message, &recent->host.host, NULL))
        summary_free(summary);
}

static void note_latencies(struct recent *recent, size_t age, const struct sampler_summary *sampler)
{
    struct sampler_figures figures;

    for (size_t node = 0; node <= recent_node_count(recent); node++) {
        if (sampler)
            sampler_figures_of(&figures, sampler, node ? (int)node : FIGURES_ALL);
        recent->latency_cycles[age][node] = sampler ? figures.dram_latency_cycles : NAN;
    }
}

void recent_refresh(struct recent *recent)
{
    char name[SAMPLER_NAME_SIZE] = "";
    bool is_unbroken = true;
    size_t age = 0;

    if (!recent->is_stale)
        return;
    summary_free(&recent->sum);
    for (; age < RECENT_WINDOWS && recent->windows[age].message; age++) {
        struct summary window = {0};

        summarise(&window, recent, age);

        const struct sampler_summary *sampler =
            age ? summary_find_sampler(&window, name) : main_sampler(&window);

        if (!age && sampler)
            memcpy(name, sampler->info.name, sizeof(name));
        note_latencies(recent, age, sampler);

        /* Time in which nothing was measured would lower each rate. */
        is_unbroken &=
            (!*name || (sampler && sampler->end_wall_ns)) &&
            (!is_paused(recent->windows[age].message) || is_paused(recent->windows[0].message));
        if (is_unbroken && recent->sum.duration_ns < SPAN_NS &&
            summary_merge(&recent->sum, &window)) {
            summary_free(&recent->sum);
            is_unbroken = false;
        }
        summary_free(&window);
    }
    recent->window_count = age;
    recent->sampler = *name ? summary_find_sampler(&recent->sum, name) : NULL;
    recent->is_stale = false;
}

void recent_free(struct recent *recent)
{
    summary_free(&recent->host);
    summary_free(&recent->sum);
    for (size_t i = 0; i < RECENT_WINDOWS; i++)
        arena_free(&recent->windows[i].arena);
    *recent = (struct recent){0};
}
