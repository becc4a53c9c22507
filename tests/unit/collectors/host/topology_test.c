#include "tests/unit/test.h"

#include "collectors/host/cpu_model.h"

TEST(the_memory_map_agrees_with_asking_every_range)
{
    uint64_t seed = 4;

    for (int round = 0; round < 5000; round++) {
        struct memory_range ranges[8];
        struct memory_map map = {0};
        size_t count = random_below(&seed, ARRAY_LENGTH(ranges) + 1);

        for (size_t i = 0; i < count; i++) {
            uint64_t start = random_below(&seed, 40);

            ranges[i] = (struct memory_range){start, start + random_below(&seed, 16),
                                              1 + random_below(&seed, 3)};
            assert_int_equal(memory_map_add(&map, ranges[i].start, ranges[i].end, ranges[i].node),
                             0);
        }
        assert_int_equal(memory_map_finish(&map), 0);
        for (uint64_t address = 1; address < 60; address++) {
            unsigned owners = 0;

            for (size_t i = 0; i < count; i++)
                owners |=
                    address >= ranges[i].start && address < ranges[i].end ? BIT(ranges[i].node) : 0;
            assert_int_equal(memory_map_node(&map, address), __builtin_popcount(owners) == 1
                                                                 ? __builtin_ctz(owners)
                                                                 : NODE_UNKNOWN);
        }
        memory_map_free(&map);
    }
}

TEST(the_encryption_bit_is_not_part_of_an_address)
{
    struct topology *topology = test_topology(NULL, 2, 1);

    assert_int_equal(memory_map_node(&topology->memory, BIT64(51) | 2 * GIB), NODE_UNKNOWN);
    topology->memory.encryption_mask = BIT64(51);
    assert_int_equal(memory_map_node(&topology->memory, BIT64(51) | 2 * GIB), 2);
    topology_unref(topology);
}

TEST(memory_counts_as_encrypted_with_sev_alone)
{
    const char *folder = test_folder();

    test_write("processor\t: 0\nflags\t\t: smep sev_es\n", "%s/cpuinfo", folder);
    assert_true(cpu_model_read(folder).encrypts_memory);
    test_write("processor\t: 0\nflags\t\t: smep\n", "%s/cpuinfo", folder);
    assert_false(cpu_model_read(folder).encrypts_memory);
}

TEST(locality_follows_sockets)
{
    struct topology *topology = test_topology(NULL, 4, 2);

    assert_int_equal(topology_locality(topology, 1, 1), LOCALITY_LOCAL);
    assert_int_equal(topology_locality(topology, 1, 2), LOCALITY_SAME_SOCKET);
    assert_int_equal(topology_locality(topology, 1, 3), LOCALITY_CROSS_SOCKET);
    assert_int_equal(topology_locality(topology, 1, NODE_UNKNOWN), LOCALITY_UNKNOWN);
    assert_int_equal(topology_locality(topology, NODE_UNKNOWN, NODE_UNKNOWN), LOCALITY_UNKNOWN);
    topology_place_sockets(topology, (const int32_t[]){0, 1}, 2);
    assert_int_equal(topology_locality(topology, 1, 1), LOCALITY_UNKNOWN);
    topology_unref(topology);
}

TEST(an_offline_cpu_keeps_its_node_and_the_node_its_socket)
{
    struct topology *before = test_topology(NULL, 4, 2), *after = test_topology(before, 2, 2);

    assert_int_equal(after->nodes[topology_cpu_node(after, 7)].id, 3);
    assert_int_equal(after->nodes[topology_cpu_node(after, 7)].socket, 1);
    assert_null(node_type(&after->nodes[4]));
    topology_unref(before);
    topology_unref(after);
}

TEST(cpu_lists_and_masks_parse_or_are_refused)
{
    static const char *const bad[] = {"a",    "1-",  "-1",    "3-1",
                                      "1,,2", "1 2", "65536", "0-99999999999999999999"};
    struct cpuset list = {0}, mask = {0};

    assert_true(cpuset_add_list(&list, "0-11, 13-15,60-67\n"));
    assert_true(cpuset_add_mask(&mask, "f,f0000000,0000efff"));
    assert_memory_equal(&list, &mask, sizeof(list));
    assert_int_equal(cpuset_count(&list), 23);
    assert_int_equal(cpuset_end(&list), 68);
    assert_int_equal(cpuset_next(&list, 16), 60);
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_false(cpuset_add_list(&list, bad[i]));
    assert_false(cpuset_add_mask(&mask, "0x3"));
}

RUN_TESTS(CASE(the_memory_map_agrees_with_asking_every_range),
          CASE(the_encryption_bit_is_not_part_of_an_address),
          CASE(memory_counts_as_encrypted_with_sev_alone), CASE(locality_follows_sockets),
          CASE(an_offline_cpu_keeps_its_node_and_the_node_its_socket),
          CASE(cpu_lists_and_masks_parse_or_are_refused))
