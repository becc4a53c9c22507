#include "tests/unit/test.h"

#include "collectors/symbols/processes.h"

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

RUN_TESTS(CASE(a_zombie_keeps_its_mappings_and_the_next_owner_of_its_id_is_no_guest))
