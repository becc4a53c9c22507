#include "agent/model/status.h"

#include <assert.h>
#include <string.h>

void status_add(struct status *status, const char *name, struct collector_status collector)
{
    assert(status->count < STATUS_LIMIT);
    status->entries[status->count++] =
        (struct status_entry){name, collector.backend, collector.health};
}

const struct status_entry *status_find(const struct status *status, const char *name)
{
    for (size_t i = 0; i < status->count; i++)
        if (strcmp(status->entries[i].name, name) == 0)
            return &status->entries[i];
    return NULL;
}

bool status_entry_is_new(const struct status_entry *entry, const struct status *earlier)
{
    const struct status_entry *was = status_find(earlier, entry->name);

    return !was || strcmp(was->backend, entry->backend) != 0 ||
           was->health.state != entry->health.state ||
           strcmp(was->health.reason, entry->health.reason) != 0;
}
