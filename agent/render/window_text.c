#include "agent/render/window_text.h"

#include <inttypes.h>
#include <math.h>

#include "agent/analysis/reading_figures.h"
#include "agent/analysis/sampler_figures.h"
#include "agent/base/clock.h"
#include "agent/base/figures.h"

static void add_sampler(struct buffer *line, const struct sampler_summary *sampler, double seconds)
{
    struct sampler_figures figures;

    sampler_figures_of(&figures, sampler, FIGURES_ALL);
    buffer_printf(line, " | %s %s samples", sampler->info.name, figure_count(figures.samples).text);
    if (figures.lost > 0)
        buffer_printf(line, ", %s LOST", figure_count(figures.lost).text);
    if (figures.dram_loads > 0 && seconds > 0)
        buffer_printf(line, ", DRAM %.1fM loads/s, %s remote", figures.dram_loads / seconds / 1e6,
                      figure_percent(figures.remote_dram_share).text);
    if (!isnan(figures.dram_latency_cycles))
        buffer_printf(line, ", %s cycles", figure_count(figures.dram_latency_cycles).text);
}

/* Counters are read once a second, so a window's bytes make no rate by themselves. */
static void add_traffic(struct buffer *line, const char *name, const struct readings *readings,
                        const struct reading_type *type)
{
    double bytes = reading_figures_of(readings, type, NULL, ANY_PLACE).value;

    if (!isnan(bytes))
        buffer_printf(line, " | %s %s MB", name, figure_count(bytes / 1e6).text);
}

static void add_summary(struct buffer *line, const struct summary *summary)
{
    for (size_t i = 0; i < summary->sampler_count; i++)
        add_sampler(line, &summary->samplers[i], (double)summary->duration_ns / NS_PER_SECOND);
    add_traffic(line, "DRAM", &summary->readings, &dram_readings);
    add_traffic(line, "links", &summary->readings, &link_readings);
}

static void add_window(struct buffer *line, const char *host_name, const Ibs__V1__Window *window,
                       const struct summary *summary)
{
    char start[CLOCK_TEXT_SIZE];

    buffer_printf(line, "%s %s #%" PRIu64, clock_format(window->start_unix_nano, start), host_name,
                  window->sequence);
    if (summary)
        add_summary(line, summary);
    else
        buffer_add_text(line, " | its counts are damaged, or too large to add up");
    for (size_t i = 0; i < window->n_health; i++) {
        const Ibs__V1__CollectorHealth *health = window->health[i];

        if (strcmp(health->state, "running") != 0 && strcmp(health->state, "off") != 0)
            buffer_printf(line, " | %s is %s (%s)", health->collector, health->state,
                          health->reason);
    }
}

void window_text_add(struct buffer *line, const char *host_name,
                     const Ibs__V1__StreamMessage *message, const struct summary *window)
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
        add_window(line, host_name, message->window, window);
}
