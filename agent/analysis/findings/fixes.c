#include "agent/analysis/findings/fixes.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "agent/analysis/findings/managers.h"

#define STATIC_CPUS                                                                                \
    "give the pod the Guaranteed class with a whole number of CPUs, and set cpuManagerPolicy: "    \
    "static"

void fix_add(struct finding *finding, struct buffer *command, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);

    json_t *fix = json_pack("{so}", "text", text.failed ? NULL : json_text(buffer_text(&text)));

    buffer_free(&text);
    if (command && (command->size || command->failed))
        fix = json_put(fix, "command", command->failed ? NULL : json_text(buffer_text(command)));
    finding->fixes = json_push(finding->fixes, fix);
    if (command)
        buffer_free(command);
}

/* What follows a command that pins. */
static const char *how_long(enum manager manager)
{
    static const char *const texts[MANAGER_COUNT] = {
        [MANAGER_PROCESS] = " It lasts until the process ends.",
        [MANAGER_CGROUP] = " The cpusets above and below it must allow those CPUs.",
        [MANAGER_SYSTEMD] = " It lasts until the next boot; leave out --runtime to keep it.",
        [MANAGER_LIBVIRT] = " The command does nothing if the domain has restarted since. To keep "
                            "it, add <vcpupin> and <numatune> to the domain with `virsh edit`."};

    return texts[manager] ? texts[manager] : "";
}

static const char *risk_of_moving_pages(enum manager manager, const struct workload *workload)
{
    if (manager == MANAGER_LIBVIRT)
        return " A running domain's pages move only if its <numatune> has mode='restrictive'; "
               "otherwise restart it.";
    if (manager == MANAGER_SYSTEMD || manager == MANAGER_DOCKER ||
        (manager == MANAGER_CGROUP && workload->facts && workload->facts->has_cpuset))
        return " That is a hard limit: if it outgrows the node, it is reclaimed or killed while "
               "other nodes have room.";
    return manager == MANAGER_COMMAND ? "" : " Its threads stall while their pages are copied.";
}

void fix_by_binding(const struct examination *examination, const struct workload *workload,
                    int32_t node, bool moves_pages, struct finding *finding)
{
    const struct node_placement *facts = placement_find_node(examination->facts, node);
    enum manager manager = manager_of(examination, workload);
    struct buffer command = {0};
    char cpus[CPU_LIST_SIZE];

    if (facts && facts->pool.list[0])
        snprintf(cpus, sizeof(cpus), "%s", facts->pool.list);
    else
        snprintf(cpus, sizeof(cpus), "\"$(cat /sys/devices/system/node/node%d/cpulist)\"", node);
    manager_pin(examination, workload, &(struct pinning){cpus, node, moves_pages}, &command);
    if (manager == MANAGER_KUBELET)
        fix_add(finding, &command,
                "Have the kubelet keep its CPUs and its memory on one node: " STATIC_CPUS
                ", memoryManagerPolicy: Static and topologyManagerPolicy: single-numa-node. "
                "Then restart the pod. The first two need reserved CPUs and reservedMemory, and "
                "the last rejects a pod that fits on no single node.");
    else if (manager == MANAGER_SLURM)
        fix_add(finding, &command,
                "Start the job's steps with `srun --cpu-bind=cores --mem-bind=local`, which keeps "
                "each task's memory on its own node. It needs Slurm's task/affinity plugin.");
    else if (manager == MANAGER_NONE)
        fix_add(finding, &command,
                "Start the program under `numactl --cpunodebind=%d --preferred=%d`, which keeps "
                "its threads and its memory on node %d.",
                node, node, node);
    else if (manager == MANAGER_COMMAND)
        fix_add(finding, &command, "Start it with its threads and its memory on node %d.", node);
    else
        fix_add(finding, &command,
                moves_pages ? "Keep its threads on node %d, and move its memory there.%s%s"
                            : "Move its threads to node %d.%s%s",
                node, moves_pages ? risk_of_moving_pages(manager, workload) : "",
                how_long(manager));
}

void fix_by_caches(const struct examination *examination, const struct workload *workload,
                   const char *cpus, struct finding *finding)
{
    static const char caution[] =
        "Fewer caches also hold less of its data, so check the result with `diff`.";
    enum manager manager = manager_of(examination, workload);
    struct buffer command = {0};

    if (cpus)
        manager_pin(examination, workload, &(struct pinning){cpus, ID_UNKNOWN, false}, &command);
    if (manager == MANAGER_KUBELET)
        fix_add(finding, &command,
                "Have the kubelet keep it under few L3 caches: " STATIC_CPUS
                " with the option prefer-align-cpus-by-uncorecache (Kubernetes 1.32). Then restart "
                "the pod. %s",
                caution);
    else if (manager == MANAGER_SLURM)
        fix_add(finding, &command,
                "Run one task for each L3 cache: start the job's steps with `srun "
                "--cpu-bind=cores`, and give each task as many cores as share a cache. %s",
                caution);
    else if (cpus)
        fix_add(finding, &command, "Keep its threads to CPUs %s.%s %s", cpus, how_long(manager),
                caution);
    else
        fix_add(finding, &command,
                "If its busy threads fit under one L3 cache, keep them to the CPUs of one; `lscpu "
                "-e=CPU,CACHE` lists those. %s",
                caution);
}

static const char *where_to_set(enum manager manager)
{
    if (manager == MANAGER_SYSTEMD)
        return "an Environment= line of its unit";
    return manager == MANAGER_KUBELET ? "the `env` of its container" : "its environment";
}

/* Never `always` for the whole host: that swells sparse heaps, and slows programs that fork. */
void fix_by_huge_pages(const struct examination *examination, const struct workload *workload,
                       struct finding *finding)
{
    enum huge_pages mode =
        examination->facts ? examination->facts->settings.huge_pages : HUGE_PAGES_UNKNOWN;
    enum manager manager = manager_of(examination, workload);
    struct buffer command = {0};

    if (workload->group->type == GROUP_VM) {
        fix_add(finding, NULL,
                "Back the machine with huge pages (<memoryBacking><hugepages/></memoryBacking> in "
                "libvirt), and restart it. The guest must use huge pages too, which the host "
                "cannot see.");
        return;
    }
    if (mode == HUGE_PAGES_NEVER) {
        buffer_add_text(&command, "echo madvise > /sys/kernel/mm/transparent_hugepage/enabled");
        fix_add(finding, &command,
                "Transparent huge pages are off on this host. Let the programs that ask for them "
                "have them.");
    }
    if (mode == HUGE_PAGES_ALWAYS)
        fix_add(finding, NULL,
                "Transparent huge pages are on already, so its memory is shared, in small "
                "mappings, or opted out. Use the program's own setting for reserved huge pages, "
                "such as PostgreSQL's huge_pages or the JVM's -XX:+UseLargePages.");
    else
        fix_add(finding, NULL,
                "Have it ask for huge pages for its heap, and restart it: put "
                "GLIBC_TUNABLES=glibc.malloc.hugetlb=1 in %s (glibc 2.35), give a JVM "
                "-XX:+UseTransparentHugePages, or call madvise(MADV_HUGEPAGE). A sparse heap then "
                "takes more memory, and a program that forks often may slow down.",
                where_to_set(manager));
}

/* Only a group that fits one node, and has little but its own movable pages in the slow tier. */
static void bind_if_safe(const struct examination *examination, const struct workload *workload,
                         struct finding *finding)
{
    uint16_t index = busiest_node(examination, workload);
    int32_t home = examination_node(examination, index)->id;
    const struct node_placement *node = placement_find_node(examination->facts, home);
    struct resident elsewhere = resident_beside(workload->facts, home);
    double bytes = resident_bytes(&elsewhere), movable = 0;

    if (!node || bytes <= 0 || workload->facts->is_pinned || workload->claim.node != NODE_UNKNOWN)
        return;
    for (size_t i = 0; i < workload->facts->resident_count; i++) {
        const struct resident *resident = &workload->facts->resident[i];
        uint16_t holder = topology_find_node(examination->summary->topology, resident->node);

        if (holder != NODE_UNKNOWN && !examination_node(examination, holder)->cpu_count)
            movable += (double)(resident->anonymous + resident->shared);
    }
    if (movable >= 0.8 * bytes && workload->busy_cpus <= node->pool.cpus / 2.0 &&
        bytes + claims_on(examination, index).bytes <= 0.9 * node->available_bytes) {
        finding->claim.node = index;
        finding->claim.bytes = bytes;
        fix_by_binding(examination, workload, home, true, finding);
    }
}

void fix_by_promotion(const struct examination *examination, const struct workload *workload,
                      struct finding *finding)
{
    uint32_t balancing = examination->facts ? examination->facts->settings.numa_balancing : 0;
    struct buffer command = {0};

    bind_if_safe(examination, workload, finding);
    if (balancing & BALANCES_TIERS) {
        fix_add(finding, NULL,
                "The kernel promotes hot pages already, and DRAM has no room for all of them. Move "
                "colder work to the slow tier, or to another host.");
        return;
    }
    if (examination->facts)
        buffer_printf(&command, "sysctl kernel.numa_balancing=%u", balancing | BALANCES_TIERS);
    fix_add(finding, &command,
            "Have the kernel promote hot pages to DRAM, by adding 2 to kernel.numa_balancing "
            "(Linux 5.18). That holds for the whole host.");
}

void fix_by_cpu_limit(const struct examination *examination, const struct workload *workload,
                      struct finding *finding)
{
    enum manager manager = manager_of(examination, workload);
    struct buffer command = {0};

    /* An estimate from ops is too rough to throttle anything by. */
    if (workload->facts && workload->facts->busy_cpus >= 1)
        manager_limit(examination, workload, round(5 * workload->facts->busy_cpus) / 10, &command);
    if (manager == MANAGER_KUBELET)
        fix_add(finding, &command,
                "Lower its CPU limit, or keep it off the victims' host with a podAntiAffinity. If "
                "their latency then falls, it was the cause.");
    else if (manager == MANAGER_SLURM)
        fix_add(finding, &command,
                "Submit it, or its victims, with --exclusive, so that they share no host.");
    else
        fix_add(finding, &command,
                "Run it at another time or on another node, or cap it at half of its peak CPU use. "
                "If the victims' latency then falls, it was the cause.");
}
