#include "tests/unit/modelled_pmu.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "tests/unit/test.h"

struct modelled_pmu pmu;

unsigned pmu_group_size(int leader)
{
    unsigned size = 0;

    for (int fd = 0; fd < MAX_FDS; fd++)
        size += pmu.events[fd].is_open && pmu.events[fd].leader == leader;
    return size;
}

static int open_event(void *opener, const struct perf_request *request, int leader)
{
    bool is_hardware = request->type != PERF_TYPE_SOFTWARE;

    (void)opener;
    if (request->type == PERF_TYPE_HW_CACHE)
        return -ENOENT;
    if (is_hardware && leader != NO_LEADER && pmu_group_size(leader) == pmu.counters)
        return -EINVAL;

    int fd = open("/dev/null", O_RDONLY);

    assert_in_range(fd, 0, MAX_FDS - 1);
    pmu.events[fd] = (struct fake_event){true, false, leader == NO_LEADER ? fd : leader, *request};
    return fd;
}

ssize_t __real_read(int fd, void *bytes, size_t size);
int __real_close(int fd);

ssize_t __wrap_read(int fd, void *bytes, size_t size)
{
    if (!pmu.events[fd].is_open)
        return __real_read(fd, bytes, size);

    const struct fake_event *leader = &pmu.events[fd];
    uint64_t *words = bytes, count = 0;

    pmu.reads++;
    if (leader->request.config & CONFIG_EBB) {
        words[1] = leader->count.running_ns;
        return pmu.lost_hardware ? 0 : 16;
    }
    for (int member = fd; member < MAX_FDS; member++)
        if (pmu.events[member].is_open && pmu.events[member].leader == fd)
            words[3 + count++] = pmu.events[member].count.events;
    words[0] = count;
    words[1] = leader->count.enabled_ns;
    words[2] = leader->count.running_ns;
    return (ssize_t)(8 * (3 + count));
}

int __wrap_close(int fd)
{
    if (fd >= 0)
        pmu.events[fd].is_open = false;
    return __real_close(fd);
}

static bool fits(const struct fake_event *event)
{
    return pmu_group_size(event->leader) <= pmu.counters - pmu.taken;
}

static double share_of(const struct fake_event *event)
{
    unsigned demand = 0;

    if (event->request.type == PERF_TYPE_SOFTWARE)
        return 1;
    for (const struct fake_event *other = pmu.events; other < pmu.events + MAX_FDS; other++)
        demand += other->is_open && other->request.type != PERF_TYPE_SOFTWARE &&
                  other->request.cpu == event->request.cpu && fits(other);
    return fits(event) ? fmin(1, (double)(pmu.counters - pmu.taken) / demand) : 0;
}

void pmu_run_a_second(void)
{
    pmu.now_ns += NS_PER_SECOND;
    for (struct fake_event *event = pmu.events; event < pmu.events + MAX_FDS; event++)
        if (event->is_open && !event->is_dead)
            count_add(&event->count,
                      &(struct count){(uint64_t)(PER_SECOND * share_of(event)), NS_PER_SECOND,
                                      (uint64_t)(NS_PER_SECOND * share_of(event))});
}

void pmu_take_reading(void *readings, const struct reading_key *key,
                      const struct reading_value *value)
{
    struct reading_total total = reading_total_of(key, NULL, value);

    if (readings_is_worth_adding(readings, &total))
        readings_add(readings, &total);
}

void pmu_sweep(const struct health *pause)
{
    const struct reading_sink sink = {pmu_take_reading, &pmu.readings};
    struct collector_sweep all = {{pmu.now_ns, &pmu.wanted, CPUS, pmu.busy},
                                  pmu.topology,
                                  .all_pause = pause,
                                  .core_pause = pmu.core_pause};

    counters_collect(&pmu.collector, &all);
    pmu.holds_hardware = all.holds_hardware;
    readings_forget_levels(&pmu.readings);
    counters_report_frequencies(&pmu.collector, &sink);
    counters_report(&pmu.collector, &sink);
}

void pmu_run_seconds(unsigned seconds)
{
    while (seconds--) {
        pmu_run_a_second();
        pmu_sweep(NULL);
    }
}

void pmu_begin(unsigned counters, char *const *names, size_t count)
{
    memset(&pmu, 0, sizeof(pmu));
    pmu.counters = counters;
    pmu.platform =
        (struct platform){{"/nonexistent", "/nonexistent", ""}, .open_event = open_event};
    pmu.topology = test_topology(NULL, 2, CPUS / 2);
    pmu.wanted = pmu.topology->online;
    counters_init(&pmu.collector, &pmu.platform);
    if (!count)
        return;
    counters_choose(&pmu.collector, names, count);
    pmu_sweep(NULL);
}

void pmu_end(void)
{
    counters_detach(&pmu.collector, pmu.now_ns);
    counters_free(&pmu.collector);
    readings_free(&pmu.readings);
    topology_unref(pmu.topology);
    for (int fd = 0; fd < MAX_FDS; fd++)
        assert_false(pmu.events[fd].is_open);
}

const struct reading_total *pmu_total(const char *name, int32_t node)
{
    for (size_t i = 0; i < pmu.readings.count; i++)
        if (strcmp(pmu.readings.items[i].key.name, name) == 0 &&
            pmu.readings.items[i].key.place == node)
            return &pmu.readings.items[i];
    return NULL;
}

void pmu_assert_health(enum health_state state, const char *reason)
{
    assert_string_equal(health_state_name(pmu.collector.health.state), health_state_name(state));
    assert_string_equal(pmu.collector.health.reason, reason);
}

unsigned pmu_open_count(bool is_hardware)
{
    unsigned count = 0;

    for (const struct fake_event *event = pmu.events; event < pmu.events + MAX_FDS; event++)
        count += event->is_open && (event->request.type != PERF_TYPE_SOFTWARE) == is_hardware;
    return count;
}
