#include "tests/unit/test.h"

#include "collectors/symbols/process_maps.h"
#include "tests/unit/support.h"

#define PID 7
#define RECORDS 300
#define ADDRESSES 200

static const char *path_at(struct process *process, uint64_t address, uint64_t time_ns)
{
    const struct mapping *found =
        mappings_find(&process->code, address, process_state_at(process, time_ns).moment);

    return found ? found->file->path : "none";
}

static void map(struct processes *processes, uint64_t time_ns, uint64_t start, uint64_t inode,
                const char *path)
{
    processes_take_sideband(processes, &(struct sideband){SIDEBAND_CODE, PID, PID, inode, time_ns,
                                                          start, 0x1000, .text = path});
}

/* With a NULL path, it has none, as a zombie. */
static void read_maps(struct processes *processes, uint64_t time_ns, uint64_t inode,
                      const char *path)
{
    struct process_maps maps = {PID, time_ns, .may_lack_records = true};

    if (path)
        process_maps_add(&maps, processes,
                         &(struct item){{MAPPING_CODE, 0x1000, 0x2000, .inode = inode}, path, ""});
    process_maps_apply(&maps, processes);
    process_maps_free(&maps);
}

/* The slow way: the latest record that holds the address, unless an exec has come since. */
static uint64_t expected_inode(const struct sideband *records, uint64_t address, uint64_t time_ns)
{
    const struct sideband *latest = NULL;

    for (const struct sideband *one = records; one < records + RECORDS; one++)
        if (one->time_ns <= time_ns && (one->is_exec || address - one->start < one->size) &&
            (!latest || one->time_ns > latest->time_ns))
            latest = one;
    return latest && !latest->is_exec ? latest->id : 0;
}

TEST(records_in_any_order_give_what_was_mapped_at_each_time)
{
    for (uint64_t round = 1, seed = round; round <= 20; seed = ++round) {
        struct processes processes = {.limit = SIZE_MAX / 2};
        struct sideband records[RECORDS];

        for (uint64_t i = 0; i < RECORDS; i++) {
            bool is_exec = random_below(&seed, 40) == 0;

            records[i] = (struct sideband){is_exec ? SIDEBAND_NAME : SIDEBAND_CODE,
                                           PID,
                                           PID,
                                           i + 1,
                                           1 + i * 7 % RECORDS,
                                           .is_exec = is_exec,
                                           .text = "/a"};
            records[i].start = random_below(&seed, ADDRESSES);
            records[i].size = 1 + random_below(&seed, 30);
            processes_take_sideband(&processes, &records[i]);
        }
        for (int i = 0; i < 500; i++) {
            struct process *process = processes_find(&processes, PID);
            uint64_t address = random_below(&seed, ADDRESSES),
                     time_ns = random_below(&seed, RECORDS);
            const struct mapping *found =
                mappings_find(&process->code, address, process_state_at(process, time_ns).moment);

            assert_int_equal(found ? found->file->inode : 0,
                             expected_inode(records, address, time_ns));
        }
        processes_free(&processes);
    }
}

TEST(procfs_fills_in_what_no_record_told_and_rewrites_no_past)
{
    struct processes processes = {.limit = 1000};
    struct process *process = processes_get(&processes, PID);

    map(&processes, 20, 0x1000, 2, "/second");
    map(&processes, 20, 0x5000, 9, "/unloaded");
    read_maps(&processes, 30, 2, "/second (deleted)");
    assert_string_equal(path_at(process, 0x1000, 10), "none");
    assert_string_equal(path_at(process, 0x5000, 25), "/unloaded");
    assert_string_equal(path_at(process, 0x5000, 35), "none");

    read_maps(&processes, 40, 3, "/third");
    read_maps(&processes, 50, 0, NULL);
    assert_string_equal(path_at(process, 0x1000, 25), "/second");
    assert_string_equal(path_at(process, 0x1000, 55), "/third");
    processes_free(&processes);
}

TEST(past_its_limit_it_says_so_and_has_room_again_once_processes_have_ended)
{
    struct processes processes = {.limit = 20};

    for (uint64_t i = 0; i < 20; i++)
        map(&processes, 1, i * 0x1000, 1, "/a");
    assert_true(processes.is_cut && processes_find(&processes, PID)->is_cut);
    assert_null(processes_get(&processes, PID + 1));
    processes_expire(&processes, 5, 5);
    processes_sweep_files(&processes);
    assert_int_equal(processes.size + processes.files.count, 0);
    assert_non_null(processes_get(&processes, PID + 1));
    processes_free(&processes);
}

RUN_TESTS(CASE(records_in_any_order_give_what_was_mapped_at_each_time),
          CASE(procfs_fills_in_what_no_record_told_and_rewrites_no_past),
          CASE(past_its_limit_it_says_so_and_has_room_again_once_processes_have_ended))
