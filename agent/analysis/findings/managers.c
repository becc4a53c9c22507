#include "agent/analysis/findings/managers.h"

#include <stdlib.h>
#include <string.h>

#include "agent/base/figures.h"
#include "agent/base/text.h"
#include "collectors/base/array.h"

#define CONTAINER_ID_LENGTH 64
#define CPU_PERIOD_US 100000

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static enum cgroup_layout layout_of(const struct examination *examination)
{
    return examination->facts ? examination->facts->settings.cgroups : CGROUPS_UNIFIED;
}

/* A label may be escaped, cut, or a rule's own name. Facts are read only where it is none of those.
 */
static bool is_path(const struct workload *workload)
{
    const char *label = workload->group->label;

    if (label[0] != '/' || !label[1] || strstr(label, "/..") || strstr(label, "..."))
        return false;
    for (const char *escape = label; !workload->facts && (escape = strchr(escape, '\\')); escape++)
        if (strncmp(escape, "\\x2d", 4) != 0)
            return false;
    return true;
}

static const char *docker_id(const char *label)
{
    const char *name =
        strstr(label, "/docker-") ? strstr(label, "/docker-") : strstr(label, "/docker/");

    name = name ? name + strlen("/docker-") : NULL;
    return name && strspn(name, "0123456789abcdef") == CONTAINER_ID_LENGTH ? name : NULL;
}

/* libvirt drops characters from the name in a cgroup, so only the id is safe. 0 if it has none. */
static unsigned long domain_id(const char *label)
{
    static const char *const prefixes[] = {"machine-qemu\\x2d", "machine-qemu-", "qemu-"};
    const char *name = figure_last_part(label);

    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++) {
        char *end;

        if (strncmp(name, prefixes[i], strlen(prefixes[i])) != 0)
            continue;

        unsigned long id = strtoul(name + strlen(prefixes[i]), &end, 10);

        return *end == '-' || *end == '\\' ? id : 0;
    }
    return 0;
}

/* A unit within a unit belongs to another systemd, such as a user's. */
static bool is_unit(const char *label)
{
    return (ends_with(label, ".service") || ends_with(label, ".scope") ||
            ends_with(label, ".slice")) &&
           !strstr(label, ".service/") && !strstr(label, ".scope/");
}

enum manager manager_of(const struct examination *examination, const struct workload *workload)
{
    const struct group_name *group = workload->group;
    bool has_process = workload->process && examination->may_name_code;

    if (examination->process)
        return examination->process->command ? MANAGER_COMMAND : MANAGER_PROCESS;
    if (group->type == GROUP_POD)
        return MANAGER_KUBELET;
    if (group->slurm_job[0])
        return MANAGER_SLURM;
    if (group->vm[0] && domain_id(group->label) && is_path(workload))
        return MANAGER_LIBVIRT;
    /* Pinning a login session would pin all that its user runs. */
    if (!is_path(workload) || strncmp(group->label, "/user.slice", strlen("/user.slice")) == 0)
        return has_process ? MANAGER_PROCESS : MANAGER_NONE;
    if (docker_id(group->label))
        return MANAGER_DOCKER;
    return is_unit(group->label) && layout_of(examination) == CGROUPS_UNIFIED ? MANAGER_SYSTEMD
                                                                              : MANAGER_CGROUP;
}

static void add_folder(const struct examination *examination, const struct workload *workload,
                       const char *file, struct buffer *command)
{
    static const char *const mounts[] = {
        [CGROUPS_UNIFIED] = "", [CGROUPS_HYBRID] = "/unified", [CGROUPS_LEGACY] = "/perf_event"};
    struct buffer path = {0};

    buffer_printf(&path, "/sys/fs/cgroup%s%s%s", mounts[layout_of(examination)],
                  workload->group->label, file);
    text_add_shell_word(command, buffer_text(&path));
    command->failed |= path.failed;
    buffer_free(&path);
}

static void add_ids(const struct examination *examination, const struct workload *workload,
                    const char *file, struct buffer *command)
{
    buffer_add_text(command, "find ");
    add_folder(examination, workload, "", command);
    buffer_printf(command, " -name %s -exec cat {} + | ", file);
}

static void pin_cgroup(const struct examination *examination, const struct workload *workload,
                       const struct pinning *pinning, struct buffer *command)
{
    if (workload->facts && workload->facts->has_cpuset) {
        buffer_printf(command, "echo %s > ", pinning->cpus);
        add_folder(examination, workload, "/cpuset.cpus", command);
        if (pinning->moves_pages) {
            buffer_printf(command, " && echo %d > ", pinning->node);
            add_folder(examination, workload, "/cpuset.mems", command);
        }
        return;
    }
    add_ids(examination, workload,
            layout_of(examination) == CGROUPS_LEGACY ? "tasks" : "cgroup.threads", command);
    buffer_printf(command, "xargs -r -n 1 taskset -p -c %s", pinning->cpus);
    if (pinning->moves_pages) {
        buffer_add_text(command, "; ");
        add_ids(examination, workload, "cgroup.procs", command);
        buffer_printf(command, "xargs -r -I PID migratepages PID all %d", pinning->node);
    }
}

/* The id is from then, and may be another process's by now. */
static void pin_process(const struct examination *examination, const struct workload *workload,
                        const struct pinning *pinning, struct buffer *command)
{
    int32_t pid = examination->process ? examination->process->pid : workload->process->key.pid;

    if (!examination->process) {
        buffer_printf(command, "[ \"$(cat /proc/%d/comm)\" = ", pid);
        text_add_shell_word(command,
                            ranking_name(&examination->ranking, workload->process, KEY_PROCESS));
        buffer_add_text(command, " ] && ");
    }
    buffer_printf(command, "taskset -a -p -c %s %d", pinning->cpus, pid);
    if (pinning->moves_pages)
        buffer_printf(command, " && migratepages %d all %d", pid, pinning->node);
}

static void pin_command(char *const *words, const struct pinning *pinning, struct buffer *command)
{
    if (pinning->node == ID_UNKNOWN)
        buffer_printf(command, "taskset -c %s", pinning->cpus);
    else
        buffer_printf(command, "numactl --cpunodebind=%d --preferred=%d --", pinning->node,
                      pinning->node);
    for (; *words; words++) {
        buffer_add_text(command, " ");
        text_add_shell_word(command, *words);
    }
}

/* While its cgroup is there, the id is still that domain's. */
static unsigned long check_domain(const struct examination *examination,
                                  const struct workload *workload, struct buffer *command)
{
    buffer_add_text(command, "[ -d ");
    add_folder(examination, workload, "", command);
    buffer_add_text(command, " ] && ");
    return domain_id(workload->group->label);
}

static void pin_domain(unsigned long id, const struct pinning *pinning, struct buffer *command)
{
    buffer_printf(command,
                  "for vcpu in $(seq 0 $(($(virsh vcpucount --active --live --domain %lu) - 1))); "
                  "do virsh vcpupin --live --vcpu \"$vcpu\" --cpulist %s --domain %lu; done",
                  id, pinning->cpus, id);
    if (pinning->moves_pages)
        buffer_printf(command, " && virsh numatune --live --nodeset %d --domain %lu", pinning->node,
                      id);
}

static void set_property(const struct workload *workload, struct buffer *command)
{
    buffer_add_text(command, "systemctl set-property --runtime -- ");
    text_add_shell_word(command, figure_last_part(workload->group->label));
}

void manager_pin(const struct examination *examination, const struct workload *workload,
                 const struct pinning *pinning, struct buffer *command)
{
    switch (manager_of(examination, workload)) {
    case MANAGER_COMMAND:
        pin_command(examination->process->command, pinning, command);
        break;
    case MANAGER_PROCESS:
        pin_process(examination, workload, pinning, command);
        break;
    case MANAGER_CGROUP:
        pin_cgroup(examination, workload, pinning, command);
        break;
    case MANAGER_SYSTEMD:
        set_property(workload, command);
        buffer_printf(command, " AllowedCPUs=%s", pinning->cpus);
        if (pinning->moves_pages)
            buffer_printf(command, " AllowedMemoryNodes=%d", pinning->node);
        break;
    case MANAGER_DOCKER:
        buffer_printf(command, "docker update --cpuset-cpus=%s", pinning->cpus);
        if (pinning->moves_pages)
            buffer_printf(command, " --cpuset-mems=%d", pinning->node);
        buffer_printf(command, " %.12s", docker_id(workload->group->label));
        break;
    case MANAGER_LIBVIRT:
        pin_domain(check_domain(examination, workload, command), pinning, command);
        break;
    default:
        break;
    }
}

void manager_limit(const struct examination *examination, const struct workload *workload,
                   double cpus, struct buffer *command)
{
    switch (manager_of(examination, workload)) {
    case MANAGER_CGROUP:
        if (layout_of(examination) != CGROUPS_UNIFIED)
            break;
        buffer_printf(command, "echo '%.0f %d' > ", cpus * CPU_PERIOD_US, CPU_PERIOD_US);
        add_folder(examination, workload, "/cpu.max", command);
        break;
    case MANAGER_SYSTEMD:
        set_property(workload, command);
        buffer_printf(command, " CPUQuota=%.0f%%", 100 * cpus);
        break;
    case MANAGER_DOCKER:
        buffer_printf(command, "docker update --cpus=%.1f %.12s", cpus,
                      docker_id(workload->group->label));
        break;
    case MANAGER_LIBVIRT:
        check_domain(examination, workload, command);
        buffer_printf(
            command,
            "virsh schedinfo --live --set global_period=%d --set global_quota=%.0f --domain %lu",
            CPU_PERIOD_US, cpus * CPU_PERIOD_US, domain_id(workload->group->label));
        break;
    default:
        break;
    }
}
