#include "agent/commands/top/recent.h"

#include <math.h>

#include "agent/base/frame.h"
#include "agent/base/message.h"

void recent_take(struct recent *recent, const uint8_t *frame, size_t size)
{
    struct kept_message kept = {0};

    kept.message = message_unpack(&kept.arena, &ibs__v1__stream_message__descriptor,
                                  frame + FRAME_HEADER_SIZE, size - FRAME_HEADER_SIZE);
    if (kept.message && kept.message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_HOST) {
        recent_free(recent);
        recent->host = kept;
    } else if (kept.message && kept.message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_WINDOW) {
        arena_free(&recent->windows[RECENT_WINDOWS - 1].arena);
        memmove(recent->windows + 1, recent->windows, (RECENT_WINDOWS - 1) * sizeof(kept));
        recent->windows[0] = kept;
    } else {
        arena_free(&kept.arena);
    }
}

void recent_free(struct recent *recent)
{
    arena_free(&recent->host.arena);
    for (size_t i = 0; i < RECENT_WINDOWS; i++)
        arena_free(&recent->windows[i].arena);
    *recent = (struct recent){0};
}

const Ibs__V1__Host *recent_host(const struct recent *recent)
{
    return recent->host.message ? recent->host.message->host : NULL;
}

const Ibs__V1__Window *recent_window(const struct recent *recent, size_t age)
{
    return age < RECENT_WINDOWS && recent->windows[age].message
               ? recent->windows[age].message->window
               : NULL;
}

static bool measures(const Ibs__V1__SamplerWindow *sampler, enum measure measure)
{
    for (size_t i = 0; i < sampler->n_measures; i++)
        if ((unsigned)sampler->measures[i] == measure)
            return true;
    return false;
}

/* One that a reload has dropped stays in each window, but wants no CPU. Nor does a replay's. */
static bool is_running(const Ibs__V1__Host *host, const Ibs__V1__SamplerWindow *sampler)
{
    return host->replay || sampler->wanted_cpus;
}

static const Ibs__V1__SamplerWindow *find_running(const Ibs__V1__Host *host,
                                                  const Ibs__V1__Window *window, const char *name)
{
    for (size_t i = 0; name && i < window->n_samplers; i++)
        if (strcmp(window->samplers[i]->sampler, name) == 0 &&
            is_running(host, window->samplers[i]))
            return window->samplers[i];
    return NULL;
}

static void choose_sampler(struct recent_sums *sums, const Ibs__V1__Host *host,
                           const Ibs__V1__Window *newest)
{
    int best = -1;

    for (size_t i = 0; newest && i < newest->n_samplers; i++) {
        const Ibs__V1__SamplerWindow *sampler = newest->samplers[i];
        int merit = 2 * measures(sampler, MEASURES_LATENCY) + (sampler->n_nodes > 0);

        if (!is_running(host, sampler) || measures(sampler, MEASURES_FETCHES) || merit <= best)
            continue;
        best = merit;
        sums->sampler = sampler->sampler;
        sums->has_memory = measures(sampler, MEASURES_LATENCY);
        sums->has_hitm = measures(sampler, MEASURES_HITM);
    }
}

static size_t index_of(const Ibs__V1__Host *host, int32_t id)
{
    for (size_t i = 0; i < host->n_nodes && i < RECENT_MAX_NODES; i++)
        if (host->nodes[i]->id == id)
            return i;
    return RECENT_MAX_NODES;
}

static void add_node(struct node_sums *sums, const Ibs__V1__Host *host,
                     const Ibs__V1__NodeWindow *node)
{
    sums->samples += (double)node->samples;
    sums->lost += (double)node->lost_samples;
    sums->kernel += (double)node->kernel_events;
    sums->events +=
        (double)node->kernel_events + (double)node->user_events + (double)node->unknown_mode_events;
    for (size_t i = 0; i < node->n_sources; i++) {
        const Ibs__V1__SourceCounts *counts = node->sources[i];
        unsigned source =
            (unsigned)counts->source < SOURCE_COUNT ? (unsigned)counts->source : SOURCE_UNKNOWN;

        sums->hitm += (double)counts->hitm_loads;
        sums->loads[source] += (double)counts->loads;
        sums->timed[source] += counts->load_latency ? (double)counts->load_latency->count : 0;
        sums->cycles[source] += counts->load_latency ? (double)counts->load_latency->sum : 0;
    }
    for (size_t i = 0; i < node->n_numa; i++)
        sums->from_node[index_of(host, node->numa[i]->mem_node)] += (double)node->numa[i]->loads;
}

static void add_bytes(double *sum, Ibs__V1__Traffic *const *traffic, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *sum = (isnan(*sum) ? 0 : *sum) + (double)traffic[i]->bytes;
}

static void add_window(struct recent_sums *sums, const Ibs__V1__Host *host,
                       const Ibs__V1__Window *window, const Ibs__V1__SamplerWindow *sampler)
{
    sums->counted_seconds += (double)window->counted_nano / NS_PER_SECOND;
    add_bytes(&sums->dram_bytes, window->dram, window->n_dram);
    add_bytes(&sums->link_bytes, window->links, window->n_links);
    for (size_t i = 0; i < window->n_frequencies; i++) {
        size_t index = index_of(host, window->frequencies[i]->cpu_node);

        if (index < RECENT_MAX_NODES && !(sums->nodes[index].hertz > 0))
            sums->nodes[index].hertz = (double)window->frequencies[i]->hertz;
    }
    for (size_t i = 0; sampler && i < sampler->n_nodes; i++) {
        size_t index = index_of(host, sampler->nodes[i]->cpu_node);

        add_node(&sums->all, host, sampler->nodes[i]);
        if (index < RECENT_MAX_NODES)
            add_node(&sums->nodes[index], host, sampler->nodes[i]);
    }
}

static bool is_paused(const Ibs__V1__Window *window)
{
    for (size_t i = 0; i < window->n_health; i++)
        if (strcmp(window->health[i]->state, "paused") == 0)
            return true;
    return false;
}

void recent_sum(struct recent_sums *sums, const struct recent *recent, size_t age, uint64_t span_ns)
{
    const Ibs__V1__Host *host = recent_host(recent);

    *sums = (struct recent_sums){.dram_bytes = NAN, .link_bytes = NAN};
    if (!host)
        return;
    choose_sampler(sums, host, recent_window(recent, 0));
    for (const Ibs__V1__Window *window; (window = recent_window(recent, age++));) {
        const Ibs__V1__SamplerWindow *sampler = find_running(host, window, sums->sampler);

        /* Time in which nothing was measured would lower each rate. */
        if ((sums->sampler && !sampler) ||
            (is_paused(window) && !is_paused(recent_window(recent, 0))))
            break;
        add_window(sums, host, window, sampler);
        sums->seconds += (double)window->duration_nano / NS_PER_SECOND;
        if (sums->seconds * NS_PER_SECOND >= 0.99 * (double)span_ns)
            break;
    }
}
