#include "agent/render/window_text.h"

#include <inttypes.h>

#include "agent/base/clock.h"
#include "agent/base/figures.h"
#include "collectors/api/sample.h"

struct window_sums {
    double samples, lost;
    double dram_loads, remote_loads, timed_loads, cycles;
};

static void add_node(struct window_sums *sums, const Ibs__V1__NodeWindow *node)
{
    sums->samples += (double)node->samples;
    sums->lost += (double)node->lost_samples;
    for (size_t i = 0; i < node->n_sources; i++) {
        const Ibs__V1__SourceCounts *counts = node->sources[i];
        bool is_remote = counts->source == IBS__V1__SOURCE__SOURCE_REMOTE_DRAM;

        if (!is_remote && counts->source != IBS__V1__SOURCE__SOURCE_LOCAL_DRAM)
            continue;
        sums->dram_loads += (double)counts->loads;
        sums->remote_loads += is_remote ? (double)counts->loads : 0;
        sums->timed_loads += counts->load_latency ? (double)counts->load_latency->count : 0;
        sums->cycles += counts->load_latency ? (double)counts->load_latency->sum : 0;
    }
}

static void add_sampler(struct buffer *line, const Ibs__V1__SamplerWindow *sampler, double seconds)
{
    struct window_sums sums = {0};

    for (size_t i = 0; i < sampler->n_nodes; i++)
        add_node(&sums, sampler->nodes[i]);
    buffer_printf(line, " | %s %s samples", sampler->sampler, figure_count(sums.samples).text);
    if (sums.lost > 0)
        buffer_printf(line, ", %s LOST", figure_count(sums.lost).text);
    if (sums.dram_loads > 0 && seconds > 0)
        buffer_printf(line, ", DRAM %.1fM loads/s, %s remote", sums.dram_loads / seconds / 1e6,
                      figure_percent(sums.remote_loads / sums.dram_loads).text);
    if (sums.timed_loads > 0)
        buffer_printf(line, ", %s cycles", figure_count(sums.cycles / sums.timed_loads).text);
}

/* Counters are read once a second, so a window's bytes make no rate by themselves. */
static void add_traffic(struct buffer *line, const char *name, Ibs__V1__Traffic *const *traffic,
                        size_t count)
{
    double bytes = 0;

    for (size_t i = 0; i < count; i++)
        bytes += (double)traffic[i]->bytes;
    if (count)
        buffer_printf(line, " | %s %s MB", name, figure_count(bytes / 1e6).text);
}

static void add_window(struct buffer *line, const char *host_name, const Ibs__V1__Window *window)
{
    char start[CLOCK_TEXT_SIZE];

    buffer_printf(line, "%s %s #%" PRIu64, clock_format(window->start_unix_nano, start), host_name,
                  window->sequence);
    for (size_t i = 0; i < window->n_samplers; i++)
        add_sampler(line, window->samplers[i], (double)window->duration_nano / NS_PER_SECOND);
    add_traffic(line, "DRAM", window->dram, window->n_dram);
    add_traffic(line, "links", window->links, window->n_links);
    for (size_t i = 0; i < window->n_health; i++) {
        const Ibs__V1__CollectorHealth *health = window->health[i];

        if (strcmp(health->state, "running") != 0 && strcmp(health->state, "off") != 0)
            buffer_printf(line, " | %s is %s (%s)", health->collector, health->state,
                          health->reason);
    }
}

void text_form_add(struct buffer *line, const char *host_name,
                   const Ibs__V1__StreamMessage *message)
{
    if (message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_HOST)
        buffer_printf(line, "%s: run %s, ibs_exporter %s, %s, %zu node%s%s", host_name,
                      message->host->run_id, message->host->agent_version, message->host->microarch,
                      message->host->n_nodes, message->host->n_nodes == 1 ? "" : "s",
                      message->host->replay ? "; a REPLAY of a recording" : "");
    else if (message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_GAP)
        buffer_printf(line, "%s: GAP, windows %" PRIu64 " to %" PRIu64 " are no longer held",
                      host_name, message->gap->first_sequence, message->gap->last_sequence);
    else
        add_window(line, host_name, message->window);
}
