#include "tests/unit/test.h"

#include <stdio.h>

#include "agent/analysis/ranking.h"
#include "agent/base/demangle.h"
#include "agent/collect/groups/groups.h"

#define KEYS 3000
#define IDS 40

static const struct sampler_info info = {"test", .measures = BIT(MEASURES_LATENCY)};
static const struct group_name nobody = {0, GROUP_OTHER, "/", "", "", "", "", "", ""};

static struct rank_time at_minute(int64_t minute)
{
    return (struct rank_time){minute * NS_PER_MINUTE, minute * NS_PER_MINUTE};
}

/* A few processes are heavy, and which ones shifts with time. */
static void add_minutes(struct ranks *ranks, int minutes, uint64_t seed, double *truth)
{
    for (int minute = 0; minute < minutes; minute++) {
        struct topk_key group = ranks_key_of(ranks, &nobody);

        for (int i = 0; i < 3000; i++) {
            uint64_t rank = random_below(&seed, 2) ? random_below(&seed, 4) : random_next(&seed);
            struct sample sample = {.pid = (int32_t)((rank + minute / 3) % KEYS)};
            struct queued_samples queued_samples = {
                .ops = 10, 10.0 * (double)(1 + random_below(&seed, 500)), 1};

            truth[sample.pid] += queued_samples.weight;
            ranks_add(ranks, at_minute(minute), &info, &queued_samples, &group, &sample,
                      &(struct code_location){"process", "symbol", "object"});
        }
        ranks_tidy(ranks, at_minute(minute + 1));
    }
}

static struct ranking processes_of(const struct ranks *ranks)
{
    struct ranking ranking;

    ranking_of(&ranking, ranks,
               &(struct rank_query){.end_wall_ns = INT64_MAX, .cpu_node = ANY_NODE},
               RANK_PROCESSES);
    return ranking;
}

TEST(every_true_weight_lies_within_its_rows_bound_or_under_the_floor)
{
    for (uint64_t seed = 1; seed <= 5; seed++) {
        struct ranks *ranks = ranks_new(100 * NS_PER_MINUTE, 60000, 64);
        double truth[KEYS] = {0};

        add_minutes(ranks, 9, seed, truth);

        struct ranking ranking = processes_of(ranks);

        assert_true(ranking.start_wall_ns == 0 && ranking.floor > 0);
        assert_true(ranking.rows.rows[0].missed < ranking.rows.rows[0].weight / 10);
        for (size_t i = 0; i < ranking.rows.count; i++) {
            const struct topk_row *row = &ranking.rows.rows[i];

            assert_true(row->weight <= truth[row->key.pid]);
            assert_true(row->weight + row->missed >= truth[row->key.pid]);
            truth[row->key.pid] = 0;
        }
        for (size_t pid = 0; pid < KEYS; pid++)
            assert_true(truth[pid] <= ranking.floor);
        ranking_free(&ranking);
        ranks_free(ranks);
    }
}

TEST(minutes_are_kept_to_their_retention_and_their_size)
{
    struct ranks *brief = ranks_new(3 * NS_PER_MINUTE, SIZE_MAX / 4, 64),
                 *small = ranks_new(100 * NS_PER_MINUTE, 20000, 64);
    double truth[KEYS] = {0};
    size_t bytes = 0;

    add_minutes(brief, 10, 1, truth);
    add_minutes(small, 20, 1, truth);
    assert_true(brief->periods[0].start_wall_ns == 6 * NS_PER_MINUTE);
    for (size_t i = 0; i < small->count; i++)
        bytes += period_bytes(&small->periods[i]);
    assert_in_range(bytes, 10000, 20000);
    assert_true(small->periods[small->count - 1].start_wall_ns == 19 * NS_PER_MINUTE);
    ranks_free(brief);
    ranks_free(small);
}

TEST(a_rows_samples_do_not_wrap_at_32_bits)
{
    struct ranks *ranks = ranks_new(100 * NS_PER_MINUTE, 60000, 64);
    struct topk_key group = ranks_key_of(ranks, &nobody);

    for (int minute = 0; minute < 3; minute++)
        ranks_add(ranks, at_minute(minute), &info,
                  &(struct queued_samples){.ops = 1, 1, UINT32_MAX}, &group, &(struct sample){0},
                  &(struct code_location){"process", "symbol", "object"});

    struct ranking ranking = processes_of(ranks);
    const struct topk_parts *parts = &ranking.rows.rows[0].parts;

    assert_int_equal(parts->slots[0].samples, 3 * (uint64_t)UINT32_MAX);
    ranking_free(&ranking);
    ranks_free(ranks);
}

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

static void read_maps(struct processes *processes, struct process *process, const char *text)
{
    FILE *maps = tmpfile();

    fputs(text, maps);
    rewind(maps);
    process_read_maps(processes, process, maps);
    fclose(maps);
}

TEST(a_zombie_keeps_its_mappings_and_the_next_owner_of_its_id_is_no_guest)
{
    struct processes processes = {0};
    struct process *process = processes_get(&processes, 7);

    read_maps(&processes, process,
              "1000-2000 r-xp 0 0:1 2 /qemu\n3000-4000 rw-s 0 0:1 3 anon_inode:kvm-vcpu:0\n");
    read_maps(&processes, process, "");
    assert_non_null(process_state_at(process, 0x1000, 0).mapping);
    assert_true(process->runs_guests);
    read_maps(&processes, process, "5000-6000 r-xp 0 0:1 4 /db\n");
    assert_null(process_state_at(process, 0x1000, 0).mapping);
    assert_false(process->runs_guests);
    processes_clear(&processes);
}

TEST(a_name_that_would_grow_to_gigabytes_stays_mangled)
{
    char bomb[512] = "_Z1f1AIiE", room[DEMANGLED_SIZE];

    assert_string_equal(demangle("_ZN2db4scanEi", room), "db::scan(int)");
    for (const char *at = "0123456789ABCDEFGHIJKLMN"; *at; at++)
        sprintf(bomb + strlen(bomb), "S_IS%c_S%c_S%c_S%c_E", *at, *at, *at, *at);
    assert_ptr_equal(demangle(bomb, room), bomb);
    bomb[strlen("_Z1f1AIiE") + 16] = '\0';
    assert_string_equal(demangle(bomb, room), "f(A<int>, A<A<int>, A<int>, A<int>, A<int> >)");
}

RUN_TESTS(CASE(a_name_that_would_grow_to_gigabytes_stays_mangled),
          CASE(every_true_weight_lies_within_its_rows_bound_or_under_the_floor),
          CASE(an_id_that_is_never_named_is_handed_over_in_the_next_window),
          CASE(a_zombie_keeps_its_mappings_and_the_next_owner_of_its_id_is_no_guest),
          CASE(a_rows_samples_do_not_wrap_at_32_bits),
          CASE(minutes_are_kept_to_their_retention_and_their_size),
          CASE(a_group_has_all_its_samples_however_late_its_ids_are_named))
