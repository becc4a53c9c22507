#include "agent/model/run_info.h"

#include <stdio.h>
#include <string.h>

void host_info_merge(struct host_info *sum, const struct host_info *part)
{
    if (!sum->is_known)
        *sum = *part;
    if (!part->is_known)
        return;
    sum->is_replay |= part->is_replay;
    sum->is_several |= part->is_several || strcmp(sum->name, part->name) != 0;
    sum->has_mixed_cpus |= part->has_mixed_cpus || !cpu_model_is_alike(&sum->cpu, &part->cpu);
    if (sum->is_several)
        snprintf(sum->name, sizeof(sum->name), "several hosts");
    if (sum->has_mixed_cpus)
        sum->cpu = (struct cpu_model){0};
}
