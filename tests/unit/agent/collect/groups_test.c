#include "tests/unit/test.h"

#include <stdio.h>

#include "agent/collect/groups/groups.h"

#define IDS 40

static const struct sampler_info info = {"test", .measures = BIT(MEASURES_LATENCY)};

static void name_id(struct groups *groups, uint64_t id)
{
    char label[16];

    snprintf(label, sizeof(label), "%u", (unsigned)id / 4);

    struct group_name *name = group_name_new(&(struct group_name){.label = label});

    groups_name(groups, id, name);
    group_name_unref(name);
}

static uint64_t samples_of(const struct group *group)
{
    return group->sums_count ? group->sums[0].totals.cells[GROUP_SAMPLES] : 0;
}

TEST(a_group_has_all_its_samples_however_late_its_ids_are_named)
{
    struct id_counts *counts = calloc(1, sizeof(*counts));
    uint64_t seed = 7, truth[IDS] = {0};
    struct groups groups;

    assert_int_equal(groups_init(&groups, IDS, (struct instant){0}), 0);
    for (int64_t second = 1; second <= 25; second++) {
        struct window_time time = {0, NS_PER_SECOND, second * NS_PER_SECOND};

        for (int i = 0; i < 30; i++) {
            struct sample sample = {.period = 1, .cgroup_id = 4 + random_below(&seed, IDS)};

            truth[sample.cgroup_id / 4]++;
            id_counts_take(counts, &sample, 1);
        }
        groups_meet(&groups, counts);
        for (uint64_t id = 4; id < 4 + IDS; id++)
            if (second == 25 || random_below(&seed, 8) == 0)
                name_id(&groups, id);
        groups_weigh(&groups, counts, 0, &info, &time);
        groups_admit(&groups);
        groups_gather(&groups, counts, 0);
        groups_close_window(&groups, &time);
    }
    assert_int_equal(groups.exported_count, IDS / 4);
    for (size_t i = 0; i < groups.count; i++) {
        const struct group *group = groups.list[i];

        assert_int_equal(samples_of(group),
                         group->name ? truth[strtol(group->name->label, NULL, 10)] : 0);
    }
    groups_free(&groups);
    free(counts);
}

TEST(an_id_that_is_never_named_is_handed_over_in_the_next_window)
{
    struct id_counts *counts = calloc(1, sizeof(*counts));
    struct groups groups;

    assert_int_equal(groups_init(&groups, IDS, (struct instant){0}), 0);
    id_counts_take(counts, &(struct sample){.period = 1, .cgroup_id = 4}, 1);
    for (int64_t second = 1; second < 1000 && !groups.handover_count; second++) {
        struct window_time time = {0, NS_PER_SECOND, second * NS_PER_SECOND};

        groups_weigh(&groups, counts, 0, &info, &time);
        groups_gather(&groups, counts, 0);
        groups_close_window(&groups, &time);
    }
    assert_int_equal(samples_of(groups.list[GROUPS_UNKNOWN]), 1);
    assert_true(groups.list[GROUPS_UNKNOWN]->has_handover);
    groups_free(&groups);
    free(counts);
}

RUN_TESTS(CASE(an_id_that_is_never_named_is_handed_over_in_the_next_window),
          CASE(a_group_has_all_its_samples_however_late_its_ids_are_named))
