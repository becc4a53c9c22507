#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "collectors/base/macros.h"
#include "collectors/placement/reader.h"
#include "tests/unit/test.h"

#define MIB (UINT64_C(1) << 20)

/* Two nodes of four CPUs, with an L3 for each two. */
struct machine {
    const char *root;
    struct roots roots;
    struct topology *topology;
    struct placement_reader reader;
    int64_t now_ns;
};

static void start(struct machine *machine, bool is_version_1)
{
    static const char *const controllers[] = {"perf_event", "memory", "cpuset", "cpuacct"};
    const char *root = test_folder();
    char text[2048], *at = text;

    *machine = (struct machine){root,
                                {root, root, root},
                                test_topology(NULL, 2, 4),
                                {.roots = &machine->roots},
                                NS_PER_SECOND};
    for (size_t i = 0; i < ARRAY_LENGTH(controllers); i++)
        at += sprintf(
            at, is_version_1 ? "cgroup %s/%s cgroup rw,%s 0 0\n" : "cgroup2 %s/v2 cgroup2 rw 0 0\n",
            root, controllers[i], controllers[i]);
    test_write(text, "%s/self/mounts", root);
    test_write(is_version_1 ? "4:perf_event:/\n3:memory:/\n2:cpuset:/\n1:cpu,cpuacct:/\n"
                            : "0::/\n",
               "%s/self/cgroup", root);
    for (unsigned cpu = 0; cpu < 8; cpu++) {
        sprintf(text, "%u-%u\n", cpu / 2 * 2, cpu / 2 * 2 + 1);
        test_write("2\n", "%s/devices/system/cpu/cpu%u/cache/index2/level", root, cpu);
        test_write("3\n", "%s/devices/system/cpu/cpu%u/cache/index3/level", root, cpu);
        test_write(text, "%s/devices/system/cpu/cpu%u/cache/index3/shared_cpu_list", root, cpu);
    }
}

static struct placement *read_after_ten_seconds(struct machine *machine, const char *path)
{
    machine->now_ns += 10 * NS_PER_SECOND;

    struct placement *placement =
        placement_read_host(&machine->reader, machine->topology, machine->now_ns, machine->now_ns);

    assert_true(placement &&
                placement_read_group(&machine->reader, placement, machine->topology, path, true));
    return placement;
}

static void stop(struct machine *machine, struct placement *placement)
{
    placement_unref(placement);
    placement_reader_free(&machine->reader);
    topology_unref(machine->topology);
}

static bool is_about(double value, double expected)
{
    return fabs(value - expected) < 1e-6;
}

TEST(the_host_has_its_room_and_its_rates_from_the_second_reading)
{
    struct machine machine;

    start(&machine, false);
    test_write("cpu 0\ncpu0 0 0 0\ncpu1 0 0 0\ncpu2 0 0 0\ncpu3 0 0 0\n", "%s/stat", machine.root);
    test_write("Node 0 MemFree:   1024 kB\nNode 0 Inactive(file):  2048 kB\n",
               "%s/devices/system/node/node0/meminfo", machine.root);
    test_write("pgnuma_pages_migrated 7\nnuma_pages_migrated 100\n", "%s/vmstat", machine.root);
    test_write("always [madvise] never\n", "%s/kernel/mm/transparent_hugepage/enabled",
               machine.root);
    test_write("3\n", "%s/sys/kernel/numa_balancing", machine.root);

    struct placement *placement = read_after_ten_seconds(&machine, "/");

    assert_true(isnan(placement->nodes[0].pool.idle_cpus) &&
                isnan(placement->settings.migrated_pages_per_second));
    placement_unref(placement);
    test_write("cpu 0\ncpu0 600 0 400\ncpu1 500 0 0\ncpu2 0 0 0\ncpu3 0 0 0\n", "%s/stat",
               machine.root);
    test_write("numa_pages_migrated 600\n", "%s/vmstat", machine.root);
    placement = read_after_ten_seconds(&machine, "/gone");
    assert_true(is_about(placement->nodes[0].pool.idle_cpus, 2.5) &&
                is_about(placement->caches[0].idle_cpus, 0.5));
    assert_true(is_about(placement->nodes[0].available_bytes, 3 * 0x1p20) &&
                isnan(placement->nodes[1].available_bytes));
    assert_true(is_about(placement->settings.migrated_pages_per_second, 50));
    assert_int_equal(placement->settings.huge_pages, HUGE_PAGES_MADVISE);
    assert_int_equal(placement->settings.numa_balancing, 3);
    assert_int_equal(placement->cache_count, 4);
    assert_string_equal(placement->caches[3].list, "6-7");
    assert_string_equal(placement->nodes[1].pool.list, "4-7");
    assert_int_equal(placement->groups.count, 0);
    stop(&machine, placement);
}

TEST(a_pod_has_the_limits_of_its_busiest_container)
{
    struct machine machine;

    start(&machine, false);
    test_write("anon_thp N0=9 N1=9\nfile N0=99999999 N1=0\nanon N0=1048576 N1=2097152\nfile_mapped "
               "N0=5242880\nshmem N0=2097152 N1=7\n",
               "%s/v2/pod/memory.numa_stat", machine.root);
    test_write("0-7\n", "%s/v2/pod/cpuset.cpus.effective", machine.root);
    test_write("usage_usec 1000000\n", "%s/v2/pod/cpu.stat", machine.root);
    test_write("usage_usec 10\n", "%s/v2/pod/pause/cpu.stat", machine.root);
    test_write("usage_usec 999990\n", "%s/v2/pod/main/cpu.stat", machine.root);
    test_write("77\n", "%s/v2/pod/main/cgroup.procs", machine.root);
    test_write(
        "Name:\tVmPin: 9999999\nVmPin:\t  64 kB\nCpus_allowed_list:\t5-6\nMems_allowed_list:\t1\n",
        "%s/77/status", machine.root);
    placement_unref(read_after_ten_seconds(&machine, "/pod"));
    test_write("usage_usec 1500000\n", "%s/v2/pod/cpu.stat", machine.root);

    struct placement *placement = read_after_ten_seconds(&machine, "/pod");
    const struct group_placement *pod = placement_find_group(placement, "/pod");

    assert_true(is_about(pod->busy_cpus, 0.05) && pod->has_cpuset && !pod->is_pinned);
    assert_true(pod->cpu_nodes == 2 && pod->memory_nodes == 2 && pod->caches == 2);
    assert_true(pod->resident[0].anonymous == MIB && pod->resident[0].shared == 2 * MIB &&
                pod->resident[0].file == 3 * MIB);
    assert_true(pod->resident[1].anonymous == 2 * MIB && !pod->resident[1].shared &&
                !pod->resident[1].file);
    stop(&machine, placement);
}

TEST(version_1_counts_pages_and_an_ancestor_has_the_cpuset)
{
    struct machine machine;

    start(&machine, true);
    test_write("", "%s/perf_event/a/b/cgroup.procs", machine.root);
    test_write("anon=1 N0=1 N1=0\nhierarchical_anon=768 N0=256 N1=512\n",
               "%s/memory/a/b/memory.numa_stat", machine.root);
    test_write("0-1\n", "%s/cpuset/a/cpuset.effective_cpus", machine.root);
    test_write("0-1\n", "%s/cpuset/a/cpuset.effective_mems", machine.root);

    struct placement *placement = read_after_ten_seconds(&machine, "/a/b");
    const struct group_placement *group = placement_find_group(placement, "/a/b");

    assert_int_equal(placement->settings.cgroups, CGROUPS_LEGACY);
    assert_true(group->cpu_nodes == 1 && group->memory_nodes == 3 && group->caches == 1 &&
                !group->has_cpuset);
    assert_int_equal(group->resident[1].anonymous, 512 * (uint64_t)sysconf(_SC_PAGESIZE));
    stop(&machine, placement);
}

TEST(a_merge_in_any_order_has_the_latest_of_each_group)
{
    enum {
        READINGS = 6,
        GROUPS = 8
    };

    for (uint64_t round = 1; round < 200; round++) {
        uint64_t seed = round;
        int64_t latest[GROUPS] = {0}, first = (int64_t)random_below(&seed, READINGS);
        struct placement *sum = NULL;

        for (int64_t i = 0; i < READINGS; i++) {
            int64_t time_ns = 1 + (first + 5 * i) % READINGS;
            struct placement *part = placement_new(time_ns);

            for (size_t group = 0; group < GROUPS; group++) {
                if (random_below(&seed, 3))
                    continue;
                placement_add_group(part, (char[]){(char)('a' + group), '\0'},
                                    &(struct group_placement){.read_wall_ns = time_ns}, NULL);
                latest[group] = time_ns > latest[group] ? time_ns : latest[group];
            }
            assert_true(placement_merge(&sum, part));
            placement_unref(part);
        }
        for (size_t group = 0; group < GROUPS; group++) {
            const struct group_placement *kept =
                placement_find_group(sum, (char[]){(char)('a' + group), '\0'});

            assert_int_equal(kept ? kept->read_wall_ns : 0, latest[group]);
        }
        assert_int_equal(sum->read_wall_ns, READINGS);
        placement_unref(sum);
    }
}

RUN_TESTS(CASE(the_host_has_its_room_and_its_rates_from_the_second_reading),
          CASE(a_pod_has_the_limits_of_its_busiest_container),
          CASE(version_1_counts_pages_and_an_ancestor_has_the_cpuset),
          CASE(a_merge_in_any_order_has_the_latest_of_each_group))
