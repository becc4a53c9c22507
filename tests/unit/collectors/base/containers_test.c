#include "tests/unit/test.h"

#include "collectors/base/array.h"
#include "collectors/base/map.h"

#define KEYS 500

TEST(an_array_keeps_its_items_as_it_grows_and_shrinks)
{
    uint64_t seed = 1, *items = NULL;
    size_t count = 0;

    for (int step = 0; step < 5000; step++) {
        size_t first = count, extra = 1 + random_below(&seed, 9);

        assert_non_null(ARRAY_EXTEND(items, count, extra));
        for (size_t i = first; i < count; i++) {
            assert_int_equal(items[i], 0);
            items[i] = i + 1;
        }
        if (random_below(&seed, 40) == 0)
            count = random_below(&seed, count);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(items[i], i + 1);
    }
    assert_null(ARRAY_EXTEND(items, count, SIZE_MAX / 2));
    free(items);
}

/* Of many lengths, and each a prefix of others. */
static size_t make_key(char key[64], uint64_t number)
{
    return (size_t)snprintf(key, 64, "%u%.*s", (unsigned)number % 20, (int)number / 20,
                            "/kubepods.slice/kubepods-burstable");
}

TEST(a_map_agrees_with_a_plain_table_and_keeps_the_order_of_insertion)
{
    uint64_t seed = 2, model[KEYS] = {0}, last = 0;
    struct map map = {0};
    size_t count = 0;
    char key[64];

    for (uint64_t step = 1; step < 50000; step++) {
        uint64_t number = random_below(&seed, KEYS);
        size_t size = make_key(key, number);
        uint64_t *value = map_find(&map, key, size);

        assert_int_equal(value ? *value : 0, model[number]);
        if (value) {
            assert_string_equal(map_key(value), key);
            assert_ptr_equal(map_insert(&map, key, size, sizeof(*value)), value);
            map_remove(&map, value);
            model[number] = 0;
            count--;
        } else {
            *(uint64_t *)map_insert(&map, key, size, sizeof(*value)) = model[number] = step;
            count++;
        }
    }
    assert_int_equal(map.count, count);
    map_foreach (uint64_t, value, &map) {
        assert_true(*value > last);
        last = *value;
        map_remove(&map, value);
        count--;
    }
    assert_int_equal(count, 0);
    map_free(&map);
}

RUN_TESTS(CASE(an_array_keeps_its_items_as_it_grows_and_shrinks),
          CASE(a_map_agrees_with_a_plain_table_and_keeps_the_order_of_insertion))
