#include "agent/model/snapshot.h"

#include <stdlib.h>

struct snapshot *snapshot_new(size_t sampler_count)
{
    struct snapshot *snapshot =
        calloc(1, sizeof(*snapshot) + sampler_count * sizeof(snapshot->samplers[0]));

    if (snapshot) {
        snapshot->references = 1;
        snapshot->sampler_count = sampler_count;
    }
    return snapshot;
}

struct snapshot *snapshot_ref(struct snapshot *snapshot)
{
    atomic_fetch_add(&snapshot->references, 1);
    return snapshot;
}

void snapshot_unref(struct snapshot *snapshot)
{
    if (!snapshot || atomic_fetch_sub(&snapshot->references, 1) > 1)
        return;
    for (size_t i = 0; i < snapshot->sampler_count; i++)
        free(snapshot->samplers[i].peaks);
    free(snapshot->group_created_wall_ns);
    summary_free(&snapshot->totals);
    free(snapshot);
}
