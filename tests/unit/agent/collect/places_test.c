/* Who has a series, over hours of modelled samples. */
#include "tests/unit/test.h"

#include <stdio.h>

#include "agent/collect/groups/groups.h"

#define MAX_IDS 4000
#define FIRST_UNIT 2000 /* lower ids are pods */

static const struct sampler_info ibs = {"ibs_op", .measures = BIT(MEASURES_LATENCY)};
static const struct sampler_info timer = {"cpu-clock"};

static struct {
    struct groups groups;
    struct id_counts counts;
    const struct sampler_info *info;
    int64_t second;
    uint64_t seed;
    uint64_t samples[MAX_IDS];
} host;

static void begin(size_t limit, const struct sampler_info *info)
{
    groups_free(&host.groups);
    memset(&host, 0, sizeof(host));
    host.info = info;
    assert_int_equal(groups_init(&host.groups, limit, (struct instant){0}), 0);
}

static struct group_name *name_of(uint64_t id)
{
    char label[16];

    snprintf(label, sizeof(label), "%u", (unsigned)id);
    return group_name_new(
        &(struct group_name){.type = id < FIRST_UNIT ? GROUP_POD : GROUP_UNIT, .label = label});
}

/* A latency of 0 is an op that is no load. */
static void run(uint64_t id, uint64_t count, uint32_t latency)
{
    const struct sample sample = {.period = 1000,
                                  .cgroup_id = id,
                                  .op = latency ? OP_LOAD : OP_NONE,
                                  .source = SOURCE_LOCAL_DRAM,
                                  .has_latency = latency > 0,
                                  .latency_cycles = latency};

    host.samples[id] += count;
    while (count--)
        id_counts_take(&host.counts, &sample, 1);
}

/* As in the agent, a new id gets its name after its first window. */
static void tick(void)
{
    struct groups *groups = &host.groups;
    struct window_time time = {0, NS_PER_SECOND, ++host.second * NS_PER_SECOND};

    groups_weigh(groups, &host.counts, 0, host.info, &time);
    groups_admit(groups);
    groups_gather(groups, &host.counts, 0);
    groups_close_window(groups, &time);
    map_foreach (const struct known_id, known, &groups->ids) {
        struct group_name *name = known->group->name ? NULL : name_of(known->id);

        if (name)
            groups_name(groups, known->id, name);
        group_name_unref(name);
    }
    assert_true(groups->exported_count <= groups->limit);
}

/* 0 if it has no series. */
static uint64_t exported_samples(uint64_t id)
{
    for (size_t i = GROUPS_FIRST_NAMED; i < host.groups.count; i++) {
        const struct group *group = host.groups.list[i];

        if (group->is_exported && strtoull(group->name->label, NULL, 10) == id)
            return (uint64_t)group->sums[0].totals.cells[GROUP_SAMPLES];
    }
    return 0;
}

static void remove_group(uint64_t id)
{
    struct group_name *name = name_of(id);

    groups_note_removal(&host.groups, name);
    group_name_unref(name);
}

/* Each is busy for 5 s in 20. */
static void run_pods(uint64_t count, uint64_t costly_every)
{
    for (uint64_t id = 1; id <= count; id++)
        if ((host.second + (int64_t)id) % 20 < 5)
            run(id, 1 + random_below(&host.seed, 6), id % costly_every ? 100 : 3000);
}

TEST(up_to_250_pods_are_exact_among_any_number_of_costlier_units)
{
    begin(320, &ibs);
    for (int second = 0; second < 900; second++) {
        for (uint64_t id = FIRST_UNIT; id < FIRST_UNIT + 400; id++)
            run(id, 2, id % 50 ? 1000 : 60000);
        if (second >= 10)
            run_pods(250, UINT64_MAX);
        tick();
    }
    for (uint64_t id = 1; id <= 250; id++)
        assert_int_equal(exported_samples(id), host.samples[id]);
    /* The costliest units get a place too, after its first holder's 30 s. */
    for (uint64_t id = FIRST_UNIT; id < FIRST_UNIT + 400; id += 50)
        assert_in_range(exported_samples(id), host.samples[id] - 120, host.samples[id]);
}

TEST(of_1000_pods_the_costliest_stay_and_equals_do_not_take_turns)
{
    uint64_t missed[1001] = {0};

    begin(320, &ibs);
    for (int second = 0; second < 3600; second++) {
        run_pods(1000, 37);
        tick();
        for (uint64_t id = 37; second == 60 && id <= 1000; id += 37) {
            assert_true(exported_samples(id) > 0);
            missed[id] = host.samples[id] - exported_samples(id);
        }
    }
    for (uint64_t id = 37; id <= 1000; id += 37)
        assert_int_equal(exported_samples(id), host.samples[id] - missed[id]);
    assert_in_range(host.groups.displaced_count, 1, 40);
}

TEST(a_newcomer_with_few_ops_but_most_of_the_cycles_has_a_place_within_a_minute)
{
    begin(320, &ibs);
    for (int second = 0; second < 60; second++) {
        for (uint64_t id = 1; id <= 320; id++) {
            run(id, 50, 0);
            run(id, 1, 12);
        }
        if (second) {
            run(FIRST_UNIT, 5, 1000);
            run(FIRST_UNIT + 1, 5000, 0);
        }
        tick();
    }
    assert_true(exported_samples(FIRST_UNIT) > 0);
    assert_int_equal(exported_samples(FIRST_UNIT + 1), 0);
    assert_int_equal(host.groups.displaced_count, 1);
}

TEST(without_latency_places_go_by_events_and_a_modest_gain_waits_five_minutes)
{
    begin(64, &timer);
    for (int second = 0; second < 310; second++) {
        for (uint64_t id = 1; id <= 64; id++)
            run(id, id == 7 ? 1 : 10, 0);
        if (second)
            run(FIRST_UNIT, 10, 0);
        tick();
        if (second < 295)
            assert_int_equal(exported_samples(FIRST_UNIT), 0);
    }
    assert_true(exported_samples(FIRST_UNIT) > 0);
    assert_int_equal(exported_samples(7), 0);
}

TEST(removed_groups_yield_to_a_quiet_service_but_not_to_the_short_lived)
{
    begin(64, &timer);
    for (uint64_t id = FIRST_UNIT; id < FIRST_UNIT + 64; id++)
        run(id, 1000, 0);
    tick();
    for (uint64_t id = FIRST_UNIT; id < FIRST_UNIT + 64; id++)
        remove_group(id);
    for (uint64_t second = 0; second < 25; second++) {
        run(FIRST_UNIT + 100, 1, 0);
        run(FIRST_UNIT + 200 + second, 5, 0);
        tick();
        if (second < 10)
            assert_int_equal(host.groups.displaced_count, 0); /* they await their last scrape */
    }
    assert_true(exported_samples(FIRST_UNIT + 100) > 0);
    assert_int_equal(host.groups.displaced_count, 1);
    groups_free(&host.groups);
}

RUN_TESTS(CASE(up_to_250_pods_are_exact_among_any_number_of_costlier_units),
          CASE(of_1000_pods_the_costliest_stay_and_equals_do_not_take_turns),
          CASE(a_newcomer_with_few_ops_but_most_of_the_cycles_has_a_place_within_a_minute),
          CASE(without_latency_places_go_by_events_and_a_modest_gain_waits_five_minutes),
          CASE(removed_groups_yield_to_a_quiet_service_but_not_to_the_short_lived))
