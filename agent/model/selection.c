#include "agent/model/selection.h"

#include <string.h>

bool selection_has_time(const struct selection *selection, int64_t start_wall_ns,
                        int64_t end_wall_ns)
{
    return start_wall_ns < selection->end_wall_ns && end_wall_ns > selection->start_wall_ns;
}

bool selection_has_node(const struct selection *selection, int32_t cpu_node)
{
    return selection->cpu_node == ANY_NODE || selection->cpu_node == cpu_node;
}

static bool is_under(const char *label, const char *top)
{
    size_t length = strlen(top);

    length -= length && top[length - 1] == '/';
    return strncmp(label, top, length) == 0 && (!label[length] || label[length] == '/');
}

bool selection_has_group(const struct selection *selection, const char *label)
{
    return (!selection->group || strcmp(label, selection->group) == 0) &&
           (!selection->cgroup || is_under(label, selection->cgroup));
}

bool selection_picks_tenants(const struct selection *selection)
{
    return selection->cgroup || selection->group || selection->pid;
}
