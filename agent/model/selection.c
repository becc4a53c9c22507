#include "agent/model/selection.h"

#include <fnmatch.h>
#include <string.h>

#include "agent/base/figures.h"

bool selection_has_time(const struct selection *selection, int64_t start_wall_ns,
                        int64_t end_wall_ns)
{
    return (!start_wall_ns && !end_wall_ns) ||
           (start_wall_ns < selection->end_wall_ns && end_wall_ns > selection->start_wall_ns);
}

bool selection_has_node(const struct selection *selection, int32_t cpu_node)
{
    return selection->cpu_node == ANY_NODE || selection->cpu_node == cpu_node;
}

static bool matches(const char *pattern, const char *name, bool is_exact)
{
    return !pattern || (name && (strcmp(pattern, name) == 0 ||
                                 (!is_exact && fnmatch(pattern, name, FNM_NOESCAPE) == 0)));
}

bool selection_has_host(const struct selection *selection, const char *name)
{
    return matches(selection->host, name, false);
}

bool selection_has_process(const struct selection *selection, const char *name)
{
    return matches(selection->process, name, false);
}

static bool is_under(const char *label, const char *top)
{
    size_t length = strlen(top);

    length -= length && top[length - 1] == '/';
    return strncmp(label, top, length) == 0 && (!label[length] || label[length] == '/');
}

bool selection_has_group(const struct selection *selection, const char *label, const char *title)
{
    const char *pattern = selection->group;
    bool is_exact = selection->group_is_exact;

    return (!selection->cgroup || is_under(label, selection->cgroup)) &&
           (matches(pattern, label, is_exact) || matches(pattern, title, is_exact) ||
            matches(pattern, figure_last_part(label), is_exact));
}

bool selection_picks_processes(const struct selection *selection)
{
    return selection->pid || selection->process;
}

bool selection_picks_tenants(const struct selection *selection)
{
    return selection->cgroup || selection->group || selection_picks_processes(selection);
}

struct selection selection_of_everyone(const struct selection *selection)
{
    return (struct selection){selection->start_wall_ns,
                              selection->end_wall_ns,
                              selection->sampler,
                              .host = selection->host,
                              .cpu_node = ANY_NODE,
                              .tables = selection->tables,
                              .is_detail_optional = selection->is_detail_optional};
}
