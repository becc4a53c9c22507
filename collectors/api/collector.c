#include "collectors/api/collector.h"

#include <stdio.h>
#include <string.h>

const struct reading_type *reading_type_at(size_t index)
{
    for (size_t i = 0; i < collector_count; i++)
        for (const struct reading_type *const *type = collectors[i]->reading_types; type && *type;
             type++)
            if (!index--)
                return *type;
    return NULL;
}

void collector_sweep_sampler(struct sampler *sampler, const struct sweep *cpus,
                             const struct health *pause)
{
    if (!pause || sampler->backend->obstacle.state != HEALTH_RUNNING)
        sampler_sweep(sampler, cpus);
    else if (sampler_can_lend(sampler))
        sampler_pause(sampler, cpus, pause);
}

void collector_status_add(struct collector_status *status, const struct sampler *sampler)
{
    bool is_any_up = health_is_up(&status->health) || health_is_up(&sampler->health);

    if (status->health.state == HEALTH_OFF || status->health.state == HEALTH_RUNNING)
        *status = (struct collector_status){sampler->backend->name, sampler->health};
    if (is_any_up && status->health.state != HEALTH_RUNNING)
        status->health.state = HEALTH_PARTIAL;
}

void collector_needs_add(struct collector_needs *needs, const struct sampler *sampler,
                         bool takes_room)
{
    const struct backend *backend = sampler->backend;
    size_t length = strlen(needs->measured);

    if (sampler->health.state == HEALTH_UNSUPPORTED)
        return;
    if (sampler->cpus.attached)
        snprintf(needs->measured + length, sizeof(needs->measured) - length,
                 "%s%s on %u of %u CPUs", length ? ", " : "", backend->info.name,
                 sampler->cpus.attached, sampler->cpus.wanted);
    if (!takes_room)
        return;
    needs->descriptors += (uint64_t)sampler->cpus.wanted * (1 + backend->more_descriptors);
    needs->locked_bytes += sampler->cpus.wanted * backend->locked_bytes;
    if (needs->ring_bytes < backend->locked_bytes)
        needs->ring_bytes = backend->locked_bytes;
}

void collector_status_exclude_guests(struct collector_status *status)
{
    if (status->health.state == HEALTH_RUNNING)
        status->health =
            health_make(HEALTH_RUNNING, "guests_excluded",
                        "count inside the guests, or load KVM without enable_mediated_pmu",
                        "hardware events leave out guests, to which KVM hands the counters");
}
